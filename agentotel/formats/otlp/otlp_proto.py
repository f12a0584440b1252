"""OTLP's protobuf encoding of spans."""

from collections.abc import Iterable, Sequence
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from agentotel.formats.spans.span import Attributes, FormatError, Span
from agentotel.model.jsontext import well_formed

_CLIENT = trace_pb2.Span.SPAN_KIND_CLIENT
_INTERNAL = trace_pb2.Span.SPAN_KIND_INTERNAL
_ERROR = trace_pb2.Status.STATUS_CODE_ERROR


def decode(body: bytes) -> ExportTraceServiceRequest:
    try:
        return ExportTraceServiceRequest.FromString(body)
    except DecodeError as error:
        raise FormatError(f"not an OTLP protobuf trace request: {error}") from None


def read(request: ExportTraceServiceRequest) -> list[Span]:
    spans = []
    for resource_spans in request.resource_spans:
        resource = read_attributes(resource_spans.resource.attributes)
        for scope_spans in resource_spans.scope_spans:
            scope = scope_spans.scope.name
            spans += [read_span(span, resource, scope) for span in scope_spans.spans[:]]
    return spans


def read_span(span: trace_pb2.Span, resource: Attributes, scope: str) -> Span:
    parent_id, status = span.parent_span_id, span.status
    read = Span(
        trace_id_of(span).hex(),
        span.span_id.hex(),
        parent_id.hex() if any(parent_id) else None,
        span.name,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
        read_attributes(span.attributes),
        resource,
        scope,
        client=span.kind == _CLIENT,
        failed=status.code == _ERROR,
        status_message=status.message,
        dropped_attributes=span.dropped_attributes_count,
    )
    if events := span.events:
        read.events = [(event.name, read_attributes(event.attributes)) for event in events]
    return read


def trace_id_of(span: trace_pb2.Span) -> bytes:
    if len(trace_id := span.trace_id) != 16 or len(span.span_id) != 8:
        raise FormatError("a span needs a trace id of 16 bytes and a span id of 8")
    return trace_id


def read_attributes(pairs: Sequence[KeyValue]) -> Attributes:
    # Most values are texts or counts, and asking for the type costs more than reading one.
    # A slice is made in one call, where iterating takes a call for each item.
    return {
        pair.key: (value := pair.value).string_value or value.int_value or read_value(value)
        for pair in pairs[:]
    }


def read_value(value: AnyValue) -> Any:
    which = value.WhichOneof("value")
    if which == "array_value":
        return [item.string_value or read_value(item) for item in value.array_value.values[:]]
    if which == "kvlist_value":
        return read_attributes(value.kvlist_value.values)
    return getattr(value, which) if which else None


def write(spans: Iterable[Span]) -> ExportTraceServiceRequest:
    request = ExportTraceServiceRequest()
    groups: dict[tuple[int, str], trace_pb2.ScopeSpans] = {}
    for span in spans:
        key = id(span.resource), span.scope
        if key not in groups:
            resource_spans = request.resource_spans.add()
            _write_attributes(resource_spans.resource.attributes, span.resource)
            groups[key] = resource_spans.scope_spans.add()
            groups[key].scope.name = span.scope
        _write_span(groups[key].spans.add(), span)
    return request


def _write_span(target: trace_pb2.Span, span: Span) -> None:
    target.trace_id = bytes.fromhex(span.trace_id)
    target.span_id = bytes.fromhex(span.span_id)
    target.parent_span_id = bytes.fromhex(span.parent_id or "")
    target.name = well_formed(span.name)
    target.kind = _CLIENT if span.client else _INTERNAL
    target.start_time_unix_nano = span.start
    target.end_time_unix_nano = span.end
    _write_attributes(target.attributes, span.attributes)
    for linked in span.links:
        target.links.add(trace_id=target.trace_id, span_id=bytes.fromhex(linked))
    if span.failed:
        target.status.code = _ERROR
        target.status.message = well_formed(span.status_message)


def _write_attributes(pairs: Any, attributes: Attributes) -> None:
    for key, value in attributes.items():
        pair = pairs.add()
        pair.key = well_formed(key)  # Quicker than a keyword, which is looked up by name.
        _write_value(pair.value, value)


def _write_value(target: AnyValue, value: Any) -> None:
    match value:
        case str():
            target.string_value = well_formed(value)
        case bool():
            target.bool_value = value
        case int():
            target.int_value = value
        case float():
            target.double_value = value
        case bytes():
            target.bytes_value = value
        case dict():
            target.kvlist_value.SetInParent()
            _write_attributes(target.kvlist_value.values, value)
        case list() | tuple():
            target.array_value.SetInParent()
            for item in value:
                _write_value(target.array_value.values.add(), item)
