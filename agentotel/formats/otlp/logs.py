"""Log records that carry the messages of a model call.

Each is read as a `Span` marked `logged`, with the ids of the span that it belongs to and itself
as the only event, so it takes the same way to its run as any span.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Attributes, Span, or_format_error


def read_proto(request: ExportLogsServiceRequest) -> list[Span]:
    found = (
        _span(
            record.trace_id.hex(),
            record.span_id.hex(),
            record.event_name,
            record.time_unix_nano or record.observed_time_unix_nano,
            otlp_proto.read_attributes(record.attributes),
            partial(otlp_proto.read_value, record.body),
        )
        for resource_logs in request.resource_logs
        for scope_logs in resource_logs.scope_logs
        for record in scope_logs.log_records
    )
    return list(filter(None, found))


def read_json(request: Any) -> list[Span]:
    """Takes one parsed `ExportLogsServiceRequest`."""
    with or_format_error("a field of `resourceLogs` is missing or has the wrong type for OTLP"):
        found = (
            _span(
                str(record.get("traceId") or "").lower(),
                str(record.get("spanId") or "").lower(),
                str(record.get("eventName") or ""),
                int(record.get("timeUnixNano") or 0) or int(record.get("observedTimeUnixNano", 0)),
                otlp_json.read_attributes(record),
                partial(otlp_json.read_value, record.get("body") or {}),
            )
            for resource_logs in request.get("resourceLogs") or ()
            for scope_logs in resource_logs.get("scopeLogs") or ()
            for record in scope_logs.get("logRecords") or ()
        )
        return list(filter(None, found))


def _span(
    trace_id: str, span_id: str, name: str, time: int, fields: Attributes, body: Callable[[], Any]
) -> Span | None:
    name = name or str(fields.get("event.name") or "")
    if not name.startswith("gen_ai.") or len(trace_id) != 32 or len(span_id) != 16:
        return None
    if isinstance(content := body(), dict):
        fields |= content
    return Span(trace_id, span_id, None, name, time, time, {}, events=[(name, fields)], logged=True)
