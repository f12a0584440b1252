"""One OTLP export request, whichever transport carries it."""

import gzip
import json
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any, NamedTuple, Protocol, Self

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from agentotel.collector.non_agent_spans import NonAgentSpans
from agentotel.collector.otlp.compression import decompress
from agentotel.collector.otlp.refusal import Refusal
from agentotel.formats.otlp import logs, otlp_json, otlp_proto, transcoding
from agentotel.formats.spans.span import FormatError, Span

TRACES, METRICS, LOGS = SIGNALS = ("traces", "metrics", "logs")
PROTOBUF = "application/x-protobuf"
JSON = "application/json"
# More than real telemetry has in 64 MiB. Each costs about 100 bytes once it is parsed.
_MAX_PARTS = 5_000_000
# In protobuf, a tiny part starts with a Tag and a Length of at most 8. Text has no such bytes.
_BYTE_ROLES = bytes(ord("L" if b <= 8 else "T" if b & 7 == 2 else ".") for b in range(256))


class Service(NamedTuple):
    name: str
    request: type[Message]
    reply: type[Message]


SERVICES = {
    TRACES: Service(
        "opentelemetry.proto.collector.trace.v1.TraceService",
        trace_service_pb2.ExportTraceServiceRequest,
        trace_service_pb2.ExportTraceServiceResponse,
    ),
    METRICS: Service(
        "opentelemetry.proto.collector.metrics.v1.MetricsService",
        metrics_service_pb2.ExportMetricsServiceRequest,
        metrics_service_pb2.ExportMetricsServiceResponse,
    ),
    LOGS: Service(
        "opentelemetry.proto.collector.logs.v1.LogsService",
        logs_service_pb2.ExportLogsServiceRequest,
        logs_service_pb2.ExportLogsServiceResponse,
    ),
}


@dataclass(frozen=True, slots=True)
class Export:
    """An export request of one signal."""

    signal: str
    body: bytes
    """The body as it came, which may be compressed."""
    content_type: str = PROTOBUF
    encoding: str = ""

    def plain(self) -> bytes:
        if self.encoding in ("", "identity"):
            return self.body
        return decompress(self.encoding, self.body)

    def gzipped(self) -> Self:
        return replace(self, body=gzip.compress(self.plain(), 1), encoding="gzip")

    def spans(self, plain: bytes, non_agent: NonAgentSpans) -> list[Span]:
        """Returns the spans that `non_agent` does not keep, or the log records that complete spans.

        Metrics are only checked.
        """
        if len(plain) > _MAX_PARTS and self._parts(plain) > _MAX_PARTS:
            message = f"a request may have {_MAX_PARTS:,} small parts; send smaller batches"
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        try:
            if self.content_type == JSON:
                reader = logs.read_json if self.signal == LOGS else otlp_json.read
                return reader(_parse_json(plain))
            if self.signal == TRACES:
                return non_agent.sort_out(otlp_proto.decode(plain))
            request: Any = SERVICES[self.signal].request.FromString(plain)
            return logs.read_proto(request) if self.signal == LOGS else []
        except (FormatError, DecodeError) as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None

    def _parts(self, plain: bytes) -> int:
        """Counts the parts before parsing, where a flood of empty ones would take gigabytes."""
        if self.content_type == JSON:
            return plain.count(b"{") + plain.count(b"[")
        return plain.translate(_BYTE_ROLES).count(b"TL")

    def message(self) -> Message:
        """Returns the request in protobuf's classes, whichever encoding it came in."""
        kind, plain = SERVICES[self.signal].request, self.plain()
        try:
            if self.content_type == JSON:
                return transcoding.from_json(_parse_json(plain), kind)
            return kind.FromString(plain)
        except (FormatError, DecodeError) as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None

    def reply_from(self, protobuf_reply: bytes) -> bytes:
        """Returns a next hop's protobuf reply in the encoding that this request's client reads."""
        if self.content_type == PROTOBUF or not protobuf_reply:
            return protobuf_reply
        try:
            return otlp_json.line(SERVICES[self.signal].reply.FromString(protobuf_reply))
        except DecodeError:
            return b""


class Destination(Protocol):
    name: str

    async def send(self, export: Export) -> bytes:
        """Returns once the data is safe, with the OTLP reply if any. Else raises `Refusal`."""


def _parse_json(plain: bytes) -> object:
    try:
        # Not orjson, which refuses the lone surrogates that JavaScript leaves in cut strings.
        request = json.loads(plain.decode("utf-8-sig"))
    except RecursionError:
        raise FormatError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"not valid JSON: {error}") from None
    # Taken for an unknown field, it would be acknowledged and never recorded.
    if isinstance(request, dict) and request.keys() & {"resource_spans", "resource_logs"}:
        raise FormatError("OTLP JSON has its keys in lowerCamelCase, such as `resourceSpans`")
    return request
