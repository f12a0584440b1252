"""Reads the backend's replies, which the stock OTLP exporters ignore.

A reply with a successful status can still say that some spans, or all, were rejected.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

if TYPE_CHECKING:
    import requests

OnRejected = Callable[[int, str], None]
"""Takes the number of rejected spans and the backend's reason."""


def http_session(on_rejected: OnRejected) -> "requests.Session":
    """A session for the HTTP exporter, which reports the rejections in its replies."""

    def read(response: "requests.Response", **_: object) -> None:
        if response.ok:
            with suppress(DecodeError):
                _report(ExportTraceServiceResponse.FromString(response.content), on_rejected)

    session = _new_session()
    session.hooks["response"].append(read)
    return session


def _new_session() -> "requests.Session":
    """An exporter that is handed a session no longer asks the credential provider for one."""
    import requests

    prefix = "OTEL_PYTHON_EXPORTER_OTLP_HTTP"
    provider = os.environ.get(f"{prefix}_CREDENTIAL_PROVIDER")
    provider = provider or os.environ.get(f"{prefix}_TRACES_CREDENTIAL_PROVIDER")
    if not provider:
        return requests.Session()
    for entry in entry_points(group="opentelemetry_otlp_credential_provider", name=provider):
        session: requests.Session = entry.load()()
        return session
    raise LookupError(f"the credential provider {provider!r} is not installed")


def watch_grpc(exporter: Any, on_rejected: OnRejected) -> None:
    """The gRPC exporter has no public hook. One that lacks these two names stays as it is."""
    create_stub = getattr(exporter, "_stub", None)
    if create_stub is None or not hasattr(exporter, "_client"):
        return

    def watched(stub: Any) -> Any:
        export = stub.Export
        stub.Export = lambda *args, **options: _report(export(*args, **options), on_rejected)
        return stub

    exporter._client = watched(exporter._client)
    # The exporter makes a new stub whenever it reconnects.
    exporter._stub = lambda channel: watched(create_stub(channel))


def _report(
    reply: ExportTraceServiceResponse, on_rejected: OnRejected
) -> ExportTraceServiceResponse:
    if reply.partial_success.rejected_spans > 0:
        on_rejected(reply.partial_success.rejected_spans, reply.partial_success.error_message)
    return reply
