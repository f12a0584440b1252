"""The JSON that Jaeger's "Download JSON" and its query API give."""

from typing import Any

from agentotel.formats.otlp.otlp_json import hex_id
from agentotel.formats.spans.span import Attributes, Span, or_format_error


def read(trace: Any) -> list[Span]:
    """The spans of one entry of the download's `data`."""
    with or_format_error("a field is missing or has the wrong type for a Jaeger trace"):
        processes = (trace.get("processes") or {}).items()
        resources = {
            key: {"service.name": process.get("serviceName"), **_tags(process.get("tags"))}
            for key, process in processes
        }
        return [_span(span, resources.get(span.get("processID"), {})) for span in trace["spans"]]


def _span(span: dict[str, Any], resource: Attributes) -> Span:
    tags = _tags(span.get("tags"))
    logs = [_tags(log.get("fields")) for log in span.get("logs") or ()]
    start = int(span["startTime"]) * 1000
    return Span(
        # Jaeger drops leading zeros.
        trace_id=hex_id(span["traceID"].zfill(32), 32, "traceID"),
        span_id=hex_id(span["spanID"].zfill(16), 16, "spanID"),
        parent_id=_parent_id(span),
        name=str(span["operationName"]),
        start=start,
        end=start + int(span["duration"]) * 1000,
        attributes=tags,
        resource=resource,
        scope=str(tags.get("otel.scope.name", "")),
        client=tags.get("span.kind") == "client",
        failed=tags.get("error") is True or tags.get("otel.status_code") == "ERROR",
        status_message=str(tags.get("otel.status_description", "")),
        events=[(str(fields.get("event")), fields) for fields in logs],
        dropped_attributes=int(tags.get("otel.dropped_attributes_count") or 0),
    )


def _parent_id(span: dict[str, Any]) -> str | None:
    """Jaeger lists the parent before the links, and as FOLLOWS_FROM if a link points at it too."""
    trace_id = span["traceID"].zfill(32)
    references = [
        reference
        for reference in span.get("references") or ()
        if reference.get("traceID", trace_id).zfill(32) == trace_id
    ]
    parents = [ref for ref in references if ref["refType"] == "CHILD_OF"] or references
    return hex_id(parents[0]["spanID"].zfill(16), 16, "spanID") if parents else None


def _tags(tags: Any) -> Attributes:
    return {str(tag["key"]): tag.get("value") for tag in tags or ()}
