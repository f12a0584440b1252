"""OTLP's JSON encoding, which differs from protobuf's own: ids are hex and enums are numbers."""

import base64
import json
import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from agentotel.formats.spans.span import Attributes, FormatError, Span, or_format_error
from agentotel.model import jsontext

_HEX = re.compile(r"[0-9a-f]+")
_ID_KEYS = ("traceId", "spanId", "parentSpanId")
_SINGLE_VALUES = (str, Message, int, float, bytes)


def read(request: Any) -> list[Span]:
    """The spans of one parsed `ExportTraceServiceRequest`."""
    if not isinstance(request, dict):
        raise FormatError("an OTLP request is a JSON object")
    spans = []
    with or_format_error("a field of `resourceSpans` is missing or has the wrong type for OTLP"):
        for resource_spans in request.get("resourceSpans") or ():
            resource = read_attributes(resource_spans.get("resource") or {})
            for scope_spans in resource_spans.get("scopeSpans") or ():
                scope = str((scope_spans.get("scope") or {}).get("name") or "")
                spans += [_span(span, resource, scope) for span in scope_spans.get("spans") or ()]
    return spans


def hex_id(value: Any, digits: int, field: str) -> str:
    if not isinstance(value, str) or len(value) != digits or not _HEX.fullmatch(value.lower()):
        raise FormatError(f"`{field}` must be {digits} hex digits")
    return value.lower()


def _span(span: dict[str, Any], resource: Attributes, scope: str) -> Span:
    status = span.get("status") or {}
    parent = span.get("parentSpanId") or ""
    return Span(
        trace_id=hex_id(span.get("traceId"), 32, "traceId"),
        span_id=hex_id(span.get("spanId"), 16, "spanId"),
        parent_id=hex_id(parent, 16, "parentSpanId") if parent.strip("0") else None,
        name=str(span.get("name") or ""),
        start=_integer(span.get("startTimeUnixNano") or 0, range(2**64)),
        end=_integer(span.get("endTimeUnixNano") or 0, range(2**64)),
        attributes=read_attributes(span),
        resource=resource,
        scope=scope,
        client=span.get("kind") in (3, "SPAN_KIND_CLIENT"),
        failed=status.get("code") in (2, "2", "STATUS_CODE_ERROR"),
        status_message=str(status.get("message") or ""),
        events=[(str(e.get("name")), read_attributes(e)) for e in span.get("events") or ()],
        dropped_attributes=int(span.get("droppedAttributesCount") or 0),
    )


def _integer(value: Any, allowed: range) -> int:
    number = int(value)
    if number not in allowed:
        raise FormatError("an integer is out of OTLP's 64-bit range")
    return number


def read_attributes(owner: dict[str, Any], key: str = "attributes") -> Attributes:
    return {str(pair["key"]): read_value(pair.get("value") or {}) for pair in owner.get(key) or ()}


def read_value(value: dict[str, Any]) -> Any:
    for which, inner in value.items():
        if inner is None:
            continue
        match which:
            case "stringValue" | "bytesValue":
                return str(inner)
            case "intValue":
                return _integer(inner, range(-(2**63), 2**63))
            case "doubleValue":
                return float(inner)
            case "boolValue":
                return bool(inner)
            case "arrayValue":
                return [read_value(item) for item in inner.get("values") or ()]
            case "kvlistValue":
                return read_attributes(inner, "values")
    return None


def line(request: Message) -> bytes:
    """A protobuf request as one line of OTLP JSON."""
    return jsontext.dump(_as_json(request)).encode() + b"\n"


def _as_json(message: Message) -> dict[str, Any]:
    """Protobuf's own conversion is several times slower, and spells ids in base64."""
    document: dict[str, Any] = {}
    for field, value in message.ListFields():
        spell = _speller(field)
        is_single = isinstance(value, _SINGLE_VALUES)
        document[field.json_name] = spell(value) if is_single else list(map(spell, value))
    return document


@cache
def _speller(field: Any) -> Callable[[Any], Any]:
    """Return what turns one value of a field into JSON."""
    if field.message_type:
        is_googles = field.message_type.full_name.startswith("google.protobuf.")
        return MessageToDict if is_googles else _as_json
    if field.type == field.TYPE_BYTES:
        return bytes.hex if field.json_name in _ID_KEYS else _in_base64
    if field.cpp_type in (field.CPPTYPE_INT64, field.CPPTYPE_UINT64):
        return str
    if field.cpp_type == field.CPPTYPE_DOUBLE:
        return _double
    return lambda value: value


def _in_base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _double(value: float) -> float | str:
    """JSON has no numbers for NaN and the infinities, so their names are written as text."""
    return value if math.isfinite(value) else json.dumps(value)
