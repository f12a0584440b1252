"""Our OTLP span exporter, and its HTTP transport. Metrics use the stock exporters.

The stock span exporters take no other encoder, and ignore a reply that rejects spans:
https://github.com/open-telemetry/opentelemetry-python/issues/4803
"""

import gzip
import math
import os
import random
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import requests
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.util.re import parse_env_headers
from requests.utils import get_netrc_auth
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from agentotel.model.faults import logger
from agentotel.sdk.export import encoding, variables
from agentotel.version import __version__

PATH = "/v1/traces"
TLS_FILES = ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE")
USER_AGENT = f"agentotel/{__version__}"
_DEFAULT_SECONDS = 10.0
_MAX_ATTEMPTS = 6
_RETRIED_STATUSES = (429, 502, 503, 504)
_COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
}


def setting(name: str) -> str:
    return variables.otlp("traces", name)


def headers() -> dict[str, str]:
    return dict(parse_env_headers(setting("HEADERS"), liberal=True))


def http_url() -> str:
    endpoint = setting("ENDPOINT") or "http://localhost:4318"
    if os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        return endpoint
    return endpoint.removesuffix("/") + PATH


def http_options(extra_headers: dict[str, str]) -> dict[str, Any]:
    """Returns the options of `requests` for an OTLP request."""
    authority, key, certificate = map(setting, TLS_FILES)
    usual_headers = {"content-type": "application/x-protobuf", "user-agent": USER_AGENT}
    return {
        "headers": usual_headers | extra_headers,
        "verify": authority or True,
        "cert": (certificate, key) if certificate and key else certificate or None,
        "allow_redirects": False,
    }


class NotDelivered(Exception):
    """A request failed. The reason never quotes the server, which may repeat a credential."""

    def __init__(self, reason: str, may_retry: bool, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.may_retry = may_retry
        self.retry_after = retry_after


class OtlpExporter(SpanExporter):
    """Encodes a batch and retries it until the timeout. A subclass sends the bytes."""

    def __init__(self, on_rejected: Callable[[int, str], None]) -> None:
        self._on_rejected = on_rejected
        self._stopped = threading.Event()
        try:
            self._seconds = float(setting("TIMEOUT") or _DEFAULT_SECONDS)
        except ValueError:
            logger.warning("the OTLP timeout is no number; using %g s", _DEFAULT_SECONDS)
            self._seconds = _DEFAULT_SECONDS

    def send(self, body: bytes, timeout: float | None) -> bytes:
        """Returns the backend's reply, or raises `NotDelivered`."""
        raise NotImplementedError

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        try:
            reply = self._send_with_retries(encoding.encode(spans))
        except NotDelivered as reason:
            logger.error(
                "%d spans were not exported (%s); run `agentotel doctor`", len(spans), reason
            )
            return SpanExportResult.FAILURE
        with suppress(DecodeError):
            partial = ExportTraceServiceResponse.FromString(reply).partial_success
            if partial.rejected_spans > 0:
                self._on_rejected(partial.rejected_spans, partial.error_message)
        return SpanExportResult.SUCCESS

    def _send_with_retries(self, body: bytes) -> bytes:
        deadline = time.monotonic() + self._seconds
        attempts = 0
        while True:
            remaining = max(deadline - time.monotonic(), 0.001)
            try:
                return self.send(body, None if math.isinf(remaining) else remaining)
            except NotDelivered as failure:
                pause = failure.retry_after
                if pause is None:
                    pause = 2**attempts * random.uniform(0.8, 1.2)
                attempts += 1
                in_time = attempts < _MAX_ATTEMPTS and time.monotonic() + pause < deadline
                if not (failure.may_retry and in_time) or self._stopped.wait(pause):
                    raise

    def shutdown(self) -> None:
        self._stopped.set()


class HttpExporter(OtlpExporter):
    def __init__(self, on_rejected: Callable[[int, str], None]) -> None:
        super().__init__(on_rejected)
        self._url = http_url()
        theirs = variables.credentials("HTTP")
        self._session: requests.Session = theirs or requests.Session()
        self._must_read_environment = not theirs
        self._options = http_options(headers())
        compression = variables.compression("traces")
        self._compress = _COMPRESSORS.get(compression, bytes)
        if compression in _COMPRESSORS:
            self._options["headers"]["content-encoding"] = compression

    def _read_environment(self) -> None:
        """Looks up proxies, certificates and `.netrc` once. It is half the cost of a request."""
        self._options |= self._session.merge_environment_settings(
            self._url, {}, None, self._options["verify"], self._options["cert"]
        )
        self._session.auth = get_netrc_auth(self._url)
        self._session.trust_env = False
        self._must_read_environment = False

    def send(self, body: bytes, timeout: float | None) -> bytes:
        if self._must_read_environment:
            self._read_environment()
        body = self._compress(body)
        try:
            try:
                response = self._session.post(self._url, body, timeout=timeout, **self._options)
            except requests.ConnectTimeout:
                raise
            except requests.ConnectionError:  # The server may have closed an idle connection.
                response = self._session.post(self._url, body, timeout=timeout, **self._options)
        except OSError as error:
            may_retry = isinstance(error, requests.ConnectionError | requests.Timeout)
            raise NotDelivered(type(error).__name__, may_retry) from None
        status = response.status_code
        if status < 300:
            return response.content
        retry_after = None
        with suppress(KeyError, InvalidHeader):
            retry_after = Retry().parse_retry_after(response.headers["Retry-After"])
        raise NotDelivered(f"HTTP {status}", status in _RETRIED_STATUSES, retry_after)

    def shutdown(self) -> None:
        super().shutdown()
        self._session.close()
