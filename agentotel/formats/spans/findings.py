"""Findings and run summaries as spans, and back."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import chain, islice
from typing import Any

from agentotel.formats.spans import provenance
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model import attributes as names
from agentotel.model.cache import Memo
from agentotel.model.finding import Finding, Kind, Severity
from agentotel.model.run import AfterFailure, Ending, Run, Summary, UncheckedReason
from agentotel.model.step import Step, StepKind

# So many steps are read for a run's labels, which keeps the cost of a finding flat.
_MAX_LABEL_SOURCES = 64
# Not the conventions' names, which a backend would add to those of the calls.
_USAGE = {
    "input_tokens": names.RUN_INPUT_TOKENS,
    "output_tokens": names.RUN_OUTPUT_TOKENS,
    "cached_tokens": names.RUN_CACHED_TOKENS,
    "cost": names.RUN_COST,
}
_OPTIONAL = {
    "tool": names.FINDING_TOOL,
    "agent": names.FINDING_AGENT,
    "argument": names.FINDING_ARGUMENT,
    "error_code": names.FINDING_ERROR_CODE,
    "cause": names.FINDING_CAUSE,
}
_Reasons = tuple[tuple[str, UncheckedReason], ...]
_unchecked_texts: Memo[_Reasons, str] = Memo()


def finding_span(
    finding: Finding, steps: Mapping[str, Step], resource: Attributes, evidence: str = ""
) -> Span:
    """A finding's span is a child of the step at fault, which is among the run's `steps`.

    `evidence` is content: pass it only where that may go.
    """
    step = steps[finding.span_id]
    attributes: Attributes = {
        names.FINDING_ID: finding.id,
        names.FINDING_KIND: finding.kind.value,
        names.FINDING_RULE: finding.rule,
        names.FINDING_SEVERITY: finding.severity.value,
        names.FINDING_MESSAGE: finding.message,
        names.FINDING_REMEDY: finding.remedy,
        names.FINDING_FINGERPRINT: finding.fingerprint,
    }
    if evidence:
        attributes[names.FINDING_EVIDENCE] = evidence
    for field, attribute in _OPTIONAL.items():
        if value := getattr(finding, field):
            attributes[attribute] = value
    others = islice(steps.values(), _MAX_LABEL_SOURCES)
    attributes |= _search_keys(chain(_lineage(step, steps), others))
    span = _child(step, finding.id, f"finding {finding.rule}", attributes, resource)
    if finding.severity is Severity.ERROR:
        span.failed, span.status_message = True, finding.message
    return span


def summary_span(run: Run, resource: Attributes) -> Span:
    attributes: Attributes = {
        names.RUN_VERDICT: run.verdict,
        names.RUN_ENDING: run.ending.value,
        names.RUN_RISK: run.risk,
    }
    for field, attribute in _USAGE.items():
        if (amount := getattr(run.usage, field)) is not None:
            attributes[attribute] = amount
    if run.usage.unpriced_calls:
        attributes[names.RUN_UNPRICED_CALLS] = run.usage.unpriced_calls
    if run.after_failure:
        attributes[names.RUN_AFTER_FAILURE] = run.after_failure.value
    if run.unchecked:
        attributes[names.RUN_UNCHECKED] = _unchecked_text(tuple(run.unchecked.items()))
    attributes |= _search_keys([run.root, *sorted(run.steps, key=lambda step: step.start)])
    span_id = blake2b(f"summary {run.root.span_id}".encode(), digest_size=8).hexdigest()
    span = _child(run.root, span_id, "run summary", attributes, resource)
    return provenance.add_to(span, run.provenance())


def _unchecked_text(reasons: _Reasons) -> str:
    """The runs of one application mostly lack the same data, and the list can be long."""
    text = _unchecked_texts.get(reasons)
    if text is None:
        text = ",".join(map(":".join, sorted(reasons)))
        _unchecked_texts.keep(reasons, text, 4 * len(text))
    return text


def _search_keys(steps: Iterable[Step]) -> Attributes:
    """Each of the run's labels comes from the first of the steps that has it.

    Backends search one span at a time, and an emitter may label any one span of a run.
    """
    keys: Attributes = {}
    for step in steps:
        if agent := step.name if step.kind is StepKind.AGENT else step.agent:
            keys.setdefault(names.AGENT_NAME, agent)
        if step.conversation_id:
            keys.setdefault(names.CONVERSATION_ID, step.conversation_id)
        for label, value in (step.attributes or {}).items():
            keys.setdefault(names.RUN_ATTRIBUTE_PREFIX + label, value)
    return keys


def _lineage(step: Step, steps: Mapping[str, Step]) -> Iterator[Step]:
    """Yields the step, then each one around it."""
    seen: set[str] = set()  # Parents may form a cycle.
    link: Step | None = step
    while link and link.span_id not in seen:
        seen.add(link.span_id)
        yield link
        link = steps.get(link.parent_id or "")


def _child(step: Step, span_id: str, name: str, own: Attributes, resource: Attributes) -> Span:
    attributes = {names.VERSION: names.SCHEMA_VERSION} | own
    if step.run_id:
        attributes[names.RUN_ID] = step.run_id
    # An instant, so that it adds nothing to the durations that backends compute.
    at = step.start
    return Span(
        step.trace_id, span_id, step.span_id, name, at, at, attributes, resource, names.SCOPE
    )


def read_finding(span: Span) -> Finding:
    """Raises `KeyError` or `ValueError` when the span is not a whole finding."""
    attributes = span.attributes
    optional: dict[str, Any] = {
        field: str(attributes[name]) for field, name in _OPTIONAL.items() if attributes.get(name)
    }
    return Finding(
        id=str(attributes[names.FINDING_ID]),
        kind=Kind(attributes[names.FINDING_KIND]),
        rule=str(attributes[names.FINDING_RULE]),
        severity=Severity(attributes[names.FINDING_SEVERITY]),
        message=str(attributes[names.FINDING_MESSAGE]),
        remedy=str(attributes[names.FINDING_REMEDY]),
        trace_id=span.trace_id,
        span_id=span.parent_id or "",
        evidence=str(attributes.get(names.FINDING_EVIDENCE, "")),
        **optional,
    )


def read_summary(span: Span) -> Summary:
    """Raises `KeyError`, `TypeError` or `ValueError` when the span is not a whole summary."""
    attributes = span.attributes
    entries = str(attributes.get(names.RUN_UNCHECKED, "")).split(",")
    pairs = [entry.split(":") for entry in entries if entry]
    after_failure = attributes.get(names.RUN_AFTER_FAILURE)
    return Summary(
        root_id=span.parent_id or "",
        ending=Ending(attributes[names.RUN_ENDING]),
        unchecked={rule: UncheckedReason(why) for rule, why in pairs},
        risk=float(attributes[names.RUN_RISK]),
        after_failure=AfterFailure(after_failure) if after_failure else None,
    )
