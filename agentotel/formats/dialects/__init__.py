"""What a span means. Each emitter's dialect is one module, listed in `DIALECTS`."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from agentotel.formats.dialects import (
    adk,
    cuts,
    events,
    genai,
    langfuse,
    openinference,
    openllmetry,
    pydantic_ai,
    strands,
    vercel,
)
from agentotel.formats.spans import findings
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model import token_counts
from agentotel.model.prices import cost_of
from agentotel.model.run import Record
from agentotel.model.step import Step, StepKind

# The first of these attributes that a span has says who reads it.
DIALECTS: dict[str, Callable[[Span], Step | None]] = {
    names.STEP_KIND: genai.read,
    openinference.MARK: openinference.read,
    langfuse.MARK: langfuse.read,
    vercel.MARK: vercel.read,
    adk.MARK: adk.read,
    adk.REQUEST: adk.read,
    openllmetry.MARK: openllmetry.read,
    openllmetry.MODEL_MARK: openllmetry.read,
    strands.MARK: strands.read,
    pydantic_ai.MARK: pydantic_ai.read,
    names.OPERATION: genai.read,
}
# Frameworks steer a run with these exceptions, and emitters record them as failures.
_INTERRUPTIONS = {
    "GraphInterrupt": "paused",
    "NodeInterrupt": "paused",
    "ApprovalRequired": "paused",
    "CallDeferred": "paused",
    "CancelledError": "cancelled",
    "GeneratorExit": "cancelled",
    "KeyboardInterrupt": "cancelled",
    "AbortError": "cancelled",
    "ParentCommand": None,
}
_MODEL = StepKind.MODEL  # Python 3.11 is slow to look a member up.
_REASONING_COUNTS = (
    "gen_ai.usage.reasoning.output_tokens",
    "gen_ai.usage.reasoning_tokens",
    "llm.usage.reasoning_tokens",
    "llm.token_count.completion_details.reasoning",
    "ai.usage.reasoningTokens",
)
_TOTAL_COUNTS = (
    "gen_ai.usage.total_tokens",
    "llm.usage.total_tokens",
    "llm.token_count.total",
    "ai.usage.totalTokens",
)


def read(span: Span) -> Record:
    """The step, finding or summary in a span. One that is no agent's is a step of kind OTHER."""
    is_ours = names.VERSION in span.attributes or names.STEP_KIND in span.attributes
    if is_ours:
        span = cuts.whole_part(span)
    attributes = span.attributes
    if names.FINDING_ID in attributes or names.RUN_VERDICT in attributes:
        with suppress(KeyError, TypeError, ValueError):
            return _read_verdict(span)
    step = _read_step(span) or Step(StepKind.OTHER, span.name)
    step.trace_id = span.trace_id
    step.span_id = span.span_id
    step.parent_id = span.parent_id
    step.start = span.start
    step.end = span.end
    if names.STEP_KIND not in attributes:
        step.emitter = span.scope
        cuts.drop_cut_text(step)
        step.checked = attributes.get(names.RUN_CHECKED) is True or None
    if step.kind is _MODEL and step.cost is None:
        if step.emitter is not None and not attributes.keys().isdisjoint(_REASONING_COUNTS):
            _count_reasoning(span, step)
        step.cost = cost_of(step)
    # A dialect that found everything in spite of the loss has set this to False.
    if span.dropped_attributes and step.partial is not False:
        step.partial = step.cut = True
    if span.failed and not step.interruption:
        _read_failure(span, step)
    return Record(span.trace_id, step.run_id, step, span.resource, span.logged)


def is_an_agents(attributes: Mapping[str, object]) -> bool:
    """Whether some dialect may read a span with these attributes."""
    return not DIALECTS.keys().isdisjoint(attributes)


def _read_verdict(span: Span) -> Record:
    run_id = span.attributes.get(names.RUN_ID)
    reader = findings.read_finding if names.FINDING_ID in span.attributes else findings.read_summary
    return Record(span.trace_id, run_id if isinstance(run_id, str) else None, reader(span))


def _read_step(span: Span) -> Step | None:
    attributes = span.attributes
    step = None
    if span.logged:
        step = Step(StepKind.MODEL, "", span.trace_id)
    else:
        for mark, dialect in DIALECTS.items():
            if mark in attributes:
                step = dialect(span)
                break
    if step is None or not step.is_chat or names.STEP_KIND in attributes:
        return step
    # Any emitter may keep the messages in one of the conventions' other forms.
    if span.events:
        events.read_model(span.events, step)
    if step.input_messages is None and not step.partial and openllmetry.is_flattened(span):
        openllmetry.read_flattened(span, step)
    calls = step.reply.tool_calls if step.reply and step.input_messages is None else ()
    if calls and not span.logged and all(call.arguments == "{}" for call in calls):
        step.reply = None  # With content off, some emitters still name the calls.
    return step


def _count_reasoning(span: Span, step: Step) -> None:
    """Emitters copy the provider's output count, which may leave out the model's reasoning."""
    usage = {name: span.attributes.get(name) for name in _REASONING_COUNTS}
    if reasoning := token_counts.reasoning_tokens(usage):
        total = next((span.attributes[n] for n in _TOTAL_COUNTS if n in span.attributes), None)
        token_counts.add_uncounted_tokens(step, total, reasoning)


def _read_failure(span: Span, step: Step) -> None:
    exception = next((fields for name, fields in span.events if name == "exception"), {})
    error = step.error or span.attributes.get(names.ERROR_TYPE)
    if step.emitter is not None:
        error = exception.get("exception.type") or error
        for said in (str(error).rpartition(".")[2], span.status_message.partition("(")[0]):
            if said in _INTERRUPTIONS:
                step.error, step.interruption = None, _INTERRUPTIONS[said]
                return
    step.error = str(error or exception.get("exception.type") or "_OTHER")
    text = step.error_text or exception.get("exception.message") or span.status_message
    step.error_text = str(text) if text else None
