"""A trace from Tempo's API or Grafana's "Download trace", which is OTLP in another spelling."""

import base64
from typing import Any

from agentotel.formats.otlp import otlp_json
from agentotel.formats.spans.span import Span, or_format_error

_ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}


def read(batches: Any) -> list[Span]:
    """The spans of a download's `batches`, or of its `trace.resourceSpans`."""
    with or_format_error("a field is missing or has the wrong type for a Tempo trace"):
        resource_spans = [_resource_spans(batch) for batch in batches]
    return otlp_json.read({"resourceSpans": resource_spans})


def _resource_spans(batch: dict[str, Any]) -> dict[str, Any]:
    # Grafana keeps the names that scopes had before OTLP 0.15.
    groups = batch.get("scopeSpans") or batch.get("instrumentationLibrarySpans") or ()
    scope_spans = [
        {
            "scope": group.get("scope") or group.get("instrumentationLibrary"),
            "spans": [_with_hex_ids(span) for span in group.get("spans") or ()],
        }
        for group in groups
    ]
    return {"resource": batch.get("resource"), "scopeSpans": scope_spans}


def _with_hex_ids(span: dict[str, Any]) -> dict[str, Any]:
    ids = {
        key: _hex(span[key]).zfill(digits) for key, digits in _ID_DIGITS.items() if span.get(key)
    }
    return span | ids


def _hex(identifier: str) -> str:
    """Tempo's API writes ids in base64, where both sizes of id end in padding."""
    if identifier.endswith("="):
        return base64.b64decode(identifier, validate=True).hex()
    return identifier
