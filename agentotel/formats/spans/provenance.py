"""Provenance as a span's attribute and links."""

from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.attribution import Attribution

_MAX_ENTRIES = 100


def entries(attributions: list[Attribution], span_id: str) -> list[dict[str, str]]:
    """Without the values, which are content, and without `step` where it is the span itself."""
    rows = dict.fromkeys(
        (a.step_id, a.tool, a.argument, a.basis, a.source_id, a.field, "weak" if a.weak else None)
        for a in attributions[:_MAX_ENTRIES]
    )
    keys = ("step", "tool", "argument", "basis", "source", "field", "match")
    return [
        {k: v for k, v in zip(keys, row, strict=True) if v and (k, v) != ("step", span_id)}
        for row in rows
    ]


def add_to(span: Span, attributions: list[Attribution]) -> Span:
    if attributions:
        span.attributes[names.PROVENANCE] = jsontext.dump(entries(attributions, span.span_id))
        sources = (attribution.source_id for attribution in attributions[:_MAX_ENTRIES])
        span.links = [
            source for source in dict.fromkeys(sources) if source and source != span.span_id
        ]
    return span
