"""Publishes what the engine found: as spans, metrics, log lines and calls of `on_finding`."""

import logging
from dataclasses import replace
from typing import TYPE_CHECKING

from opentelemetry import trace
from opentelemetry.context import Context

from agentotel.formats.spans import provenance, steps
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.attribution import Attribution
from agentotel.model.faults import guard, logger
from agentotel.model.finding import Finding, Severity
from agentotel.model.jsontext import well_formed
from agentotel.model.step import Step
from agentotel.sdk.content import export
from agentotel.sdk.tracing.run_facts import NO_FACTS, RunFacts
from agentotel.sdk.tracing.services import Services

if TYPE_CHECKING:
    from agentotel.model.run import Run


Places = dict[str, tuple[Step, trace.SpanContext]]
"""The steps of a run, by span id."""


def write_provenance(
    span: trace.Span, span_id: str, sources: list[Attribution], places: Places
) -> None:
    """Writes on a call's live span where its arguments came from."""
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


def encodable(attributes: Attributes) -> Attributes:
    """Repairs lone surrogates, one of which would cost its attribute or the whole batch."""
    for name, value in attributes.items():
        if type(value) is str and not value.isascii():
            attributes[name] = well_formed(value)
        elif type(value) is list:
            attributes[name] = [well_formed(str(item)) for item in value]
    return attributes


def add_to_ended_run(runtime: Services, step: Step) -> Context:
    """Exports a step under its parent, whose span is gone. Returns the parent's context."""
    step.span_id = f"{runtime.ids.generate_span_id():016x}"
    content: Attributes = {}
    if runtime.settings.capture_content or runtime.recorder:
        with guard:  # A redaction hook that fails lets no content out.
            content = export.exportable(step, runtime.settings.redact, set())
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    place = trace.SpanContext(int(step.trace_id, 16), int(step.parent_id or "", 16), False, sampled)
    parent = trace.set_span_in_context(trace.NonRecordingSpan(place), Context())
    shown = steps.to_span(step, content if runtime.settings.capture_content else {}, {})
    exported = runtime.providers.tracer().start_span(
        step.name, parent, attributes=shown.attributes, start_time=step.start
    )
    exported.end(step.end)
    if runtime.recorder:
        runtime.recorder(replace(steps.to_span(step, content, {}), name=step.name))
    return parent


class Publisher:
    """Publishes the findings, policy checks and summary of one run, under the run's own spans."""

    def __init__(
        self,
        runtime: Services,
        root: Step,
        facts: RunFacts = NO_FACTS,
        tracer: trace.Tracer | None = None,
    ) -> None:
        self.tracer = tracer or runtime.providers.tracer()
        self._runtime = runtime
        self._root = root
        self.facts = facts

    @property
    def resource(self) -> Attributes:
        """The resource of the run's spans. A provider that records nothing has none."""
        resource = getattr(self.tracer, "resource", None)
        return dict(resource.attributes) if resource else {}

    def span(self, span: Span, places: Places) -> None:
        span.attributes |= self.facts.search_keys
        self._export(span, places)
        if self._runtime.recorder:
            self._runtime.recorder(span)

    def summary(self, run: "Run", places: Places) -> None:
        from agentotel.formats.spans.findings import summary_span

        self.span(summary_span(run, {}), places)

    def findings(self, findings: list[Finding], places: Places, private: bool) -> None:
        """Publishes the findings, without their evidence if the run is `private`."""
        for finding in findings:
            with guard:
                self._report(finding, places, private)

    def _report(self, finding: Finding, places: Places, private: bool) -> None:
        from agentotel.formats.spans.findings import finding_span

        settings = self._runtime.settings
        recorder = self._runtime.recorder
        ancestry = self._ancestry(finding, places)
        evidence = ""
        is_exported = settings.capture_content or settings.capture_evidence
        if (is_exported or recorder) and not private:
            with guard:
                evidence = export.clean(finding.evidence, settings.redact)
        shown = evidence if is_exported else ""
        span = finding_span(finding, ancestry, {}, shown)
        span.attributes |= self.facts.search_keys
        context = self._export(span, places)
        if recorder:
            span = finding_span(finding, ancestry, {}, evidence)
            span.attributes |= self.facts.search_keys
            recorder(span)
        if instruments := self._runtime.providers.instruments:
            instruments.record_finding(finding, context)
        level = logging.ERROR if finding.severity is Severity.ERROR else logging.WARNING
        logger.log(
            level,
            "%s (%s) in trace %s: %s",
            *(finding.kind.value, finding.rule, finding.trace_id, finding.message),
            extra={"agentotel_finding_id": finding.id},
        )
        if settings.on_finding:
            settings.on_finding(finding)

    def _ancestry(self, finding: Finding, places: Places) -> dict[str, Step]:
        """Returns the step at fault and the steps that enclose it, by span id."""
        step = places.get(finding.span_id, (self._root,))[0]
        ancestry = {self._root.span_id: self._root, finding.span_id: step}
        while (place := places.get(step.parent_id or "")) and place[0].span_id not in ancestry:
            step = place[0]
            ancestry[step.span_id] = step
        return ancestry

    def _export(self, span: Span, places: Places) -> Context:
        place = places.get(span.parent_id or "")
        if place is None:
            return Context()
        parent = trace.set_span_in_context(trace.NonRecordingSpan(place[1]), Context())
        exported = self.tracer.start_span(
            span.name, parent, attributes=encodable(span.attributes), start_time=span.start
        )
        for linked in span.links:
            if linked in places:
                exported.add_link(places[linked][1])
        if span.failed:
            exported.set_status(trace.StatusCode.ERROR, well_formed(span.status_message))
        exported.end(span.end)
        return parent
