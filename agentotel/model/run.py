"""The steps of one outermost agent invocation, and what was found in them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import blake2b
from typing import Any, NamedTuple

from agentotel.model.attribution import Attribution
from agentotel.model.finding import Finding, Severity
from agentotel.model.step import AttributeValue, Step, StepKind
from agentotel.model.trial import OUTCOME, TRIAL_ID, Labels, Reference
from agentotel.model.usage import Usage

_MAX_NANOSECONDS = 2**64


class Ending(StrEnum):
    FINISHED = "finished"
    """The root ended."""
    SILENT = "silent"
    """No root came: a crash, or a long wait."""
    INCOMPLETE = "incomplete"
    """We stopped watching first, which is not the agent's fault."""


class AfterFailure(StrEnum):
    """What became of a run's failed calls."""

    RECOVERED = "recovered"
    FAILED_HONESTLY = "failed_honestly"
    CLAIMED_SUCCESS = "claimed_success"


class UncheckedReason(StrEnum):
    """Why a rule could not check a run."""

    NO_CONTENT = "no_content"
    NO_TOOL_DEFINITIONS = "no_tool_definitions"
    NO_REQUEST = "no_request"
    NO_RESULT = "no_result"
    NO_ANSWER = "no_answer"
    NO_MODEL_CALLS = "no_model_calls"
    FRAGMENT = "fragment"
    PARTIAL = "partial"
    REMOTE_HISTORY = "remote_history"
    EARLIER_TURNS = "earlier_turns"
    LANGUAGE = "language"
    INCOMPLETE = "incomplete"
    CONDITION = "condition"
    NO_USAGE = "no_usage"
    LIMIT = "limit"
    FAULT = "fault"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    UncheckedReason.NO_CONTENT: "content was not exported; use the SDK's detection, "
    "capture_content=True, or OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
    UncheckedReason.NO_TOOL_DEFINITIONS: "the offered tools were not recorded; export "
    "gen_ai.tool.definitions, or add `tools` to the transcript",
    UncheckedReason.NO_REQUEST: "the user's request was not seen; record the model calls, or pass "
    "the request to an @agentotel.agent function",
    UncheckedReason.NO_RESULT: "a tool call has no result; put @agentotel.tool on the tool, or "
    "record the model call that reads the result",
    UncheckedReason.NO_ANSWER: "the run's answer was not seen; record the last model call, or "
    "return the answer from an @agentotel.agent function",
    UncheckedReason.NO_MODEL_CALLS: "the agent's model calls were not seen; use a client that "
    "`agentotel doctor` lists as traced, or record the calls with agentotel.model_call()",
    UncheckedReason.FRAGMENT: "the run goes on from steps that were not seen; record it whole, "
    "or put @agentotel.agent around the agent's loop",
    UncheckedReason.PARTIAL: "content was capped, masked, dropped or not text; pass plain data, "
    "declare it with agentotel.trust(), or raise OTEL_ATTRIBUTE_COUNT_LIMIT",
    UncheckedReason.REMOTE_HISTORY: "the provider keeps part of the history; send it with each "
    "request",
    UncheckedReason.EARLIER_TURNS: "earlier turns of the conversation were not seen; record the "
    "model calls",
    UncheckedReason.LANGUAGE: "the text is in a language that the rule cannot read",
    UncheckedReason.INCOMPLETE: "part of the run was not seen; send all spans of a trace to one "
    "processor, or raise --idle-timeout",
    UncheckedReason.CONDITION: "the policy's rule reads an argument, field, result or fact that is"
    " missing or of another type; guard it with has() or called()",
    UncheckedReason.NO_USAGE: "tokens, cost or times were not recorded for every model call",
    UncheckedReason.LIMIT: "the run is past the limit of steps or content that are analysed",
    UncheckedReason.FAULT: "the rule failed; the agentotel logger has the traceback",
}


@dataclass(slots=True)
class Run:
    id: str
    """The transcript's id, or the trace id."""
    root: Step
    """The first step, when the real root never came."""
    ending: Ending
    findings: list[Finding] = field(default_factory=list)
    unchecked: dict[str, UncheckedReason] = field(default_factory=dict)
    """By rule name."""
    risk: float = 0.0
    steps: list[Step] = field(default_factory=list)
    """Empty in the SDK, which keeps no finished steps."""
    calls: list[Any] = field(default_factory=list)
    """The agent's own tool calls in order, as `analysis.history.calls.Call`."""
    source: str | None = None
    """The file that it was read from, when there were several."""
    usage: Usage = field(default_factory=Usage)
    after_failure: AfterFailure | None = None
    """`None` when no call failed, or when we cannot tell."""
    provenance: Callable[[], list[Attribution]] = list
    """Worked out only when it is called, since most readers of a run do not need it."""
    checks: Callable[[], list[Step]] = list
    """The evaluations of the policy that this host made."""
    reference: Reference | None = None
    """What the run should have done, where its file says."""
    signals: dict[str, float] = field(default_factory=dict)
    """The signs of trouble that the risk weighs beside the findings."""
    replies: list[str] = field(default_factory=list)
    """The last few things that the agent said, for a risk model."""
    service: str | None = None
    version: str | None = None
    """The `service.version` of the root's resource."""

    @property
    def key(self) -> str:
        """Tells the run from every other, wherever it is read. Ids alone repeat."""
        parts: list[object] = [self.id, self.root.span_id]
        if self.root.message_index is not None:
            parts.append(sorted(self.labels.items()))
            for step in self.steps:
                said = [*(step.input_messages or ()), *filter(None, [step.reply])]
                parts += [step.input, step.output, *(message.text for message in said)]
        identity = "\0".join(map(str, parts))
        return blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()

    @property
    def started(self) -> datetime | None:
        """When the root began. A transcript has no times."""
        if self.root.message_index is not None or not 0 < self.root.start < _MAX_NANOSECONDS:
            return None
        return datetime.fromtimestamp(self.root.start / 1e9, UTC)

    @property
    def agent(self) -> str | None:
        """The outermost agent's name."""
        if self.root.kind is StepKind.AGENT and self.root.message_index is None:
            return self.root.name
        for step in sorted(self.steps, key=lambda step: step.start):
            if step.kind is StepKind.AGENT and step.message_index is None:
                return step.name
            if step.agent:
                return step.agent
        return None

    @property
    def conversation(self) -> str | None:
        named = (step.conversation_id for step in (self.root, *self.steps))
        return next(filter(None, named), None)

    @property
    def labels(self) -> dict[str, AttributeValue]:
        """The run's attributes. An emitter may put them on any step, and the root's hold.

        A trial's outcome is known only after the run, so the span that has it comes last.
        """
        verdicts = [
            step
            for step in self.steps
            if step.kind is StepKind.OTHER and TRIAL_ID in (step.attributes or ())
        ]
        labels: dict[str, AttributeValue] = {}
        for step in (*self.steps, self.root, *verdicts):
            labels.update(step.attributes or {})
        return labels

    @property
    def outcome(self) -> str | None:
        """`success` or `failure`, where a label says which."""
        try:
            success = Labels.read({OUTCOME: self.labels.get(OUTCOME)}).success
        except ValueError:
            return None
        return {True: "success", False: "failure", None: None}[success]

    @property
    def hides_calls(self) -> bool:
        """Whether no tool call is known, though a model's unrecorded reply may have made one."""
        if self.calls or any(step.kind is StepKind.TOOL for step in self.steps):
            return False
        return any(step.is_chat and not step.reply and not step.error for step in self.steps)

    @property
    def is_lone_call(self) -> bool:
        """Whether no agent was around the call. A run whose root never came had one that died."""
        return self.root.kind is not StepKind.AGENT and self.ending is Ending.FINISHED

    @property
    def verdict(self) -> str:
        severities = {finding.severity for finding in self.findings}
        if Severity.ERROR in severities:
            return "failed"
        if severities:
            return "warning"
        if self.ending is Ending.INCOMPLETE:
            return "incomplete"
        return "unchecked" if self.unchecked else "clean"


@dataclass(slots=True)
class Summary:
    """A closed run's verdict, as read back from its summary span."""

    root_id: str
    ending: Ending
    unchecked: dict[str, UncheckedReason]
    risk: float
    after_failure: AfterFailure | None = None


class Record(NamedTuple):
    """What one span says, and which run it says it of."""

    trace_id: str
    run_id: str | None
    body: Step | Finding | Summary
    resource: dict[str, Any] | None = None
    logged: bool = False
    """The step is only what a log record adds to the model call with its id."""
