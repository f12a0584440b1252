"""OTLP JSON as protobuf, for a gRPC next hop and for stripping."""

import base64
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message

from agentotel.formats.spans.span import FormatError
from agentotel.model.jsontext import well_formed

_ID_KEYS = ("traceId", "spanId", "parentSpanId")


def from_json(document: object, kind: type[Message]) -> Message:
    try:
        # Below protobuf's own limit of 100, so that the next hop can read what we write.
        return json_format.ParseDict(
            _respell(document), kind(), ignore_unknown_fields=True, max_recursion_depth=99
        )
    except (json_format.ParseError, TypeError, ValueError, OverflowError, RecursionError):
        # The library's message quotes the value, which may be content.
        raise FormatError("a field has the wrong type for OTLP, or is nested too deeply") from None


def _respell(node: Any) -> Any:
    """Protobuf's JSON has ids in base64, and no lone surrogates."""
    if isinstance(node, dict):
        return {
            key: base64.b64encode(bytes.fromhex(value)).decode()
            if key in _ID_KEYS
            else _respell(value)
            for key, value in node.items()
            if value is not None
        }
    if isinstance(node, list):
        return [_respell(item) for item in node]
    return well_formed(node) if isinstance(node, str) else node
