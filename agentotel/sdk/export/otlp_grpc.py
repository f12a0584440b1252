"""The gRPC transport of our OTLP span exporter. It is apart because gRPC is slow to import."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import grpc
from google.rpc.error_details_pb2 import RetryInfo

from agentotel.model.forks import ForkGate
from agentotel.sdk.export import otlp, variables

METHOD = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_OPTIONS = (("grpc.primary_user_agent", otlp.USER_AGENT),)
_RETRIED_CODES = (
    "CANCELLED,DEADLINE_EXCEEDED,RESOURCE_EXHAUSTED,ABORTED,OUT_OF_RANGE,UNAVAILABLE,DATA_LOSS"
)
# gRPC may abort or hang a child that was forked while another thread was making a call.
# Spans and metrics have a gate each, so that neither waits for the other.
_span_gate = ForkGate(patience=1.0)
metric_gate = ForkGate(patience=1.0)


def endpoint() -> str:
    return otlp.setting("ENDPOINT") or "http://localhost:4317"


def uses_tls() -> bool:
    scheme = urlsplit(endpoint()).scheme
    if scheme in ("https", "grpcs", "tls"):
        return True
    if insecure := otlp.setting("INSECURE"):
        return insecure.lower() != "true"
    return scheme != "http"


def open_channel(target: str, tls: bool) -> grpc.Channel:
    if not tls:
        return grpc.insecure_channel(target, _OPTIONS)
    credentials = variables.credentials("GRPC")
    if credentials is None:
        paths = map(otlp.setting, otlp.TLS_FILES)
        files = [Path(path).read_bytes() if path else None for path in paths]
        credentials = grpc.ssl_channel_credentials(*files)
    return grpc.secure_channel(target, credentials, _OPTIONS)


class GrpcExporter(otlp.OtlpExporter):
    def __init__(self, on_rejected: Callable[[int, str], None]) -> None:
        super().__init__(on_rejected)
        self._target = urlsplit(endpoint()).netloc or endpoint()
        self._tls = uses_tls()
        codes = os.environ.get("OTEL_PYTHON_EXPORTER_OTLP_GRPC_RETRYABLE_ERROR_CODES")
        self._retried_codes = (codes or _RETRIED_CODES).upper().replace(",", " ").split()
        self._metadata = tuple(otlp.headers().items())
        self._compression = grpc.Compression[
            variables.COMPRESSIONS[variables.compression("traces")]
        ]
        self._channel = open_channel(self._target, self._tls)

    @_span_gate.around
    def send(self, body: bytes, timeout: float | None) -> bytes:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(METHOD)
        try:
            return call(body, timeout, self._metadata, compression=self._compression)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.UNAVAILABLE:
                # The old channel would wait up to two minutes before it connects again.
                self._channel.close()
                self._channel = open_channel(self._target, self._tls)
            retry_after = None
            trailers: Any = error.trailing_metadata() or ()
            for key, value in trailers:
                if key == "google.rpc.retryinfo-bin":
                    retry_after = RetryInfo.FromString(value).retry_delay.ToMilliseconds() / 1000
            code = error.code().name
            raise otlp.NotDelivered(code, code in self._retried_codes, retry_after) from None

    def shutdown(self) -> None:
        super().shutdown()
        self._channel.close()
