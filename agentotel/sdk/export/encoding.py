"""Encodes spans for OTLP, by filling the request in place.

The stock encoder builds each part as a message of its own and copies it into its parent, which is
most of a span's cost.
"""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans as stock_encode
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import SpanFlags
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.trace import SpanContext

_LOCAL = SpanFlags.SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK
_REMOTE = _LOCAL | SpanFlags.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK
# Protobuf needs several times a message's size to write it. For a whole batch of large spans that
# is fresh memory from the system, which costs more than the encoding.
_SPANS_AT_ONCE = 32


def encode(spans: Sequence[ReadableSpan]) -> bytes:
    """Returns the body of an export request."""
    try:
        return fill(spans)
    except Exception:  # The stock encoder knows what to make of it, or what to raise.
        return stock_encode(spans).SerializeToString()


def fill(spans: Sequence[ReadableSpan]) -> bytes:
    """Raises for a batch unlike those of our own provider, which has one tracer and no events."""
    empty = _empty_request(spans[0])
    resource = spans[0].resource
    scope = spans[0].instrumentation_scope
    # Requests that are written one after another read as a single one.
    body = BytesIO()
    for start in range(0, len(spans), _SPANS_AT_ONCE):
        request = ExportTraceServiceRequest.FromString(empty)
        add = request.resource_spans[0].scope_spans[0].spans.add
        for span in spans[start : start + _SPANS_AT_ONCE]:
            if span.resource is not resource or span.instrumentation_scope is not scope:
                raise ValueError("several resources or scopes")
            _fill_span(add(), span)
        body.write(request.SerializeToString())
    return body.getvalue()


def _empty_request(span: ReadableSpan) -> bytes:
    """Returns a request with the span's resource and scope, and no spans."""
    request = stock_encode([span])
    encoded = request.resource_spans[0].scope_spans[0].spans
    _fill_span(encoded.add(), span)
    # A later OpenTelemetry may write a field that we do not know.
    if encoded[0] != encoded[1]:
        raise ValueError("the stock encoding has changed")
    del encoded[:]
    return request.SerializeToString()


def _fill_span(encoded: Any, span: ReadableSpan) -> None:
    context, parent, status = span.context, span.parent, span.status
    encoded.trace_id = context.trace_id.to_bytes(16)
    encoded.span_id = context.span_id.to_bytes(8)
    if context.trace_state:
        encoded.trace_state = context.trace_state.to_header()
    if parent:
        encoded.parent_span_id = parent.span_id.to_bytes(8)
    encoded.flags = _flags(parent)
    encoded.name = span.name
    encoded.kind = span.kind.value + 1  # OTLP's first kind is "unspecified".
    encoded.start_time_unix_nano = span.start_time
    encoded.end_time_unix_nano = span.end_time
    encoded.status.code = status.status_code.value
    if status.description:
        encoded.status.message = status.description
    _fill_attributes(encoded, span.attributes, span.dropped_attributes)
    if span.events or span.dropped_events or span.dropped_links:
        raise ValueError("events, or links past the limit")
    for link in span.links:
        linked = encoded.links.add()
        linked.trace_id = link.context.trace_id.to_bytes(16)
        linked.span_id = link.context.span_id.to_bytes(8)
        linked.flags = _flags(link.context)
        _fill_attributes(linked, link.attributes, link.dropped_attributes)


def _flags(context: SpanContext | None) -> int:
    return _REMOTE if context and context.is_remote else _LOCAL


def _fill_attributes(owner: Any, attributes: Any, dropped: int) -> None:
    if dropped:
        owner.dropped_attributes_count = dropped
    add = owner.attributes.add
    # The SDK's mapping is written in Python, and its copy is a plain dictionary.
    for key, value in attributes.copy().items():
        pair = add()
        pair.key = key
        if type(value) is str:
            pair.value.string_value = value
        elif type(value) is int:
            pair.value.int_value = value
        else:
            _fill_value(pair.value, value)


def _fill_value(encoded: Any, value: object) -> None:
    if isinstance(value, bool):
        encoded.bool_value = value
    elif isinstance(value, int):
        encoded.int_value = value
    elif isinstance(value, float):
        encoded.double_value = value
    elif isinstance(value, str):
        encoded.string_value = value
    elif isinstance(value, tuple):
        encoded.array_value.SetInParent()
        for item in value:
            _fill_value(encoded.array_value.values.add(), item)
    else:
        raise TypeError("a kind of value that we never write")
