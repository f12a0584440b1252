"""Writes a call's provenance on its live span."""

from opentelemetry import trace

from agentotel.formats.spans import provenance
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.attribution import Attribution
from agentotel.model.step import Step

Places = dict[str, tuple[Step, trace.SpanContext]]
"""The steps of a run, by span id."""


def write(span: trace.Span, span_id: str, sources: list[Attribution], places: Places) -> None:
    entries = provenance.entries(sources, span_id)
    if entries:
        span.set_attribute(names.PROVENANCE, jsontext.dump(entries))
    for entry in entries:
        source = entry.get("source")
        if source != span_id and source in places:
            link = {
                names.PROVENANCE_ARGUMENT: entry["argument"],
                names.PROVENANCE_BASIS: entry["basis"],
            }
            if "field" in entry:
                link[names.PROVENANCE_FIELD] = entry["field"]
            span.add_link(places[source][1], link)
