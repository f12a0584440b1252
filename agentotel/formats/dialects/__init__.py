"""What a span means. Each emitter's dialect is one module, listed in `DIALECTS`."""

from collections.abc import Callable
from contextlib import suppress

from agentotel.formats import verdicts
from agentotel.formats.dialects import genai
from agentotel.formats.span import Span
from agentotel.model import attributes as names
from agentotel.model.prices import cost_of
from agentotel.model.run import Record
from agentotel.model.step import Step, StepKind

# Each returns None for a span that is not its own. The first to answer wins.
DIALECTS: tuple[Callable[[Span], Step | None], ...] = (genai.read,)


def read(span: Span) -> Record:
    """The step, finding or summary in a span. One that is no agent's is a step of kind OTHER."""
    run_id = span.attributes.get(names.RUN_ID)
    run_id = run_id if isinstance(run_id, str) else None
    with suppress(KeyError, TypeError, ValueError):
        if names.FINDING_ID in span.attributes:
            return Record(span.trace_id, run_id, verdicts.read_finding(span))
        if names.RUN_VERDICT in span.attributes:
            return Record(span.trace_id, run_id, verdicts.read_summary(span))
    step = next(filter(None, (dialect(span) for dialect in DIALECTS)), None)
    step = step or Step(StepKind.OTHER, span.name)
    step.trace_id, step.span_id, step.parent_id = span.trace_id, span.span_id, span.parent_id
    step.start, step.end = span.start, span.end
    if step.kind is StepKind.MODEL and step.cost is None:
        step.cost = cost_of(step)
    if span.dropped_attributes:
        step.partial = True
    if span.failed and not step.interruption:
        _read_failure(span, step)
    return Record(span.trace_id, step.run_id, step, span.resource)


def _read_failure(span: Span, step: Step) -> None:
    exception = next((fields for name, fields in span.events if name == "exception"), {})
    step.error = step.error or str(exception.get("exception.type") or "_OTHER")
    text = step.error_text or exception.get("exception.message") or span.status_message
    step.error_text = str(text) if text else None
