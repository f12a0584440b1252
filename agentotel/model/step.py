"""One thing that an agent did."""

from dataclasses import dataclass
from enum import StrEnum

from agentotel.model.continuation import Continuation
from agentotel.model.messages import Message, ToolSpec

AttributeValue = str | bool | int | float
# A span holds 128 attributes, and the step's own must not be crowded out by the run's.
MAX_RUN_ATTRIBUTES = 64

RETURNED_ERROR = "returned_error"
"""The error type of a tool that raised nothing, and whose result reports a failure."""
SERVED_CALL = "tools/call"
"""The operation of an MCP server's side of a call, which the caller's run counts and checks."""
WROTE_CODE = "code"
"""The finish reason of a reply that is a program for the agent to run, and so is no answer."""


class StepKind(StrEnum):
    AGENT = "agent"
    MODEL = "model"
    REASONING = "reasoning"
    TOOL = "tool"
    RETRIEVAL = "retrieval"
    POLICY_CHECK = "policy_check"
    HANDOFF = "handoff"
    OTHER = "other"
    """A span that is no agent's (HTTP, database). It only holds the tree together."""


_MODEL = StepKind.MODEL  # Python 3.11 is slow to look a member up.


@dataclass(slots=True)
class Step:
    """One thing that an agent did. A field that is `None` was not recorded, and is not empty."""

    kind: StepKind
    name: str
    """The agent, tool, model, data source or check; for a handoff, its target."""

    trace_id: str = ""
    span_id: str = ""
    parent_id: str | None = None
    start: int = 0
    """Nanoseconds since the epoch."""
    end: int = 0
    message_index: int | None = None
    """Set for a step read from a transcript, whose ids and times only give the order."""

    emitter: str | None = None
    """The instrumentation scope, for a step read from another vendor's span."""
    run_id: str | None = None
    """The span id of the run's root, where the emitter knows it."""
    sequence: int | None = None
    """Counts the run's steps from 1 as they end, so that a reader can tell when one is missing."""
    checked: bool | None = None
    """The SDK ran the rules on this step's run."""
    agent: str | None = None
    conversation_id: str | None = None
    attributes: dict[str, AttributeValue] | None = None
    """The run's own attributes: user, tenant, prompt version."""

    error: str | None = None
    """The type of the failure."""
    error_code: str | None = None
    """Why it failed, without content: an exception's class, a status or a code."""
    interruption: str | None = None
    """`cancelled` or `paused`, which are no failures; `idle` for a root that timed out."""
    partial: bool | None = None
    """Some of the content was capped, masked, dropped or could not be read."""
    cut: bool | None = None
    """A reader found that a limit had cut or dropped attributes after they were written."""
    marks_gaps: bool | None = None
    """`input` or `output` has parts missing, and a mark for each. Only the SDK knows."""

    # Content, which leaves the process only when capture is on.
    input: str | None = None
    output: str | None = None
    error_text: str | None = None
    trusted: str | None = None
    """What the application declared as true for the run."""
    input_messages: list[Message] | None = None
    reply: Message | None = None
    tools: list[ToolSpec] | None = None
    continues: Continuation | None = None
    """Set by a reader until it has the rest of the messages and tools from an earlier span."""

    # Model calls.
    operation: str | None = None
    """`chat`, `text_completion`, `generate_content`, `embeddings` or `compact`."""
    provider: str | None = None
    response_model: str | None = None
    response_id: str | None = None
    previous_response_id: str | None = None
    remote_history: bool | None = None
    """The model knew more than its messages show: a stored conversation, or hosted tools."""
    finish_reason: str | None = None
    """`stop`, `tool_calls`, `length`, `content_filter`, or the provider's own word."""
    input_tokens: int | None = None
    """Cached tokens included."""
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    """Of the output tokens, those that the model spent on thinking."""
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    """Of those written, the ones that are kept for an hour, at a higher price."""
    billed_apart: "list[Step] | None" = None
    """The parts of a call that are each priced alone, such as an advisor model's. Never written."""
    cost: float | None = None
    """US dollars at list prices. An unknown model has none."""
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    server_address: str | None = None
    server_port: int | None = None

    # Agents.
    uses_model: bool | None = None
    """A model makes this agent's choices, so a run without its model calls was not seen whole."""

    # Tool calls.
    call_id: str | None = None
    spec: ToolSpec | None = None
    unlisted: bool | None = None
    """Its server does not list the name, which a model may have made up. Only the SDK knows."""
    served: bool | None = None
    """This process answers the call as an MCP server. Only the SDK knows."""
    internal: bool | None = None
    """Called by another tool's code, so not the agent's choice."""

    # Handoffs.
    transfer_mode: str | None = None
    """`pass_control` or `return_to_caller`."""

    # Reasoning. All but the confidence are content.
    goal: str | None = None
    plan: list[str] | None = None
    decision: str | None = None
    confidence: float | None = None

    # Entity mappings, which are reasoning steps. All content.
    mention: str | None = None
    chosen: str | None = None
    candidates: str | None = None
    """A JSON object: each id that the mention could mean, with its score or null."""
    candidate_source: str | None = None

    # Tool shortlists, which are reasoning steps. Declared names.
    shortlist: list[str] | None = None
    catalogue: list[str] | None = None

    # Policy checks. The reason is content.
    allowed: bool | None = None
    reason: str | None = None
    policy_rule: str | None = None
    """For the evaluation of a policy file: the rule, or several with commas between."""
    policy_version: str | None = None
    approves: str | None = None
    """For a person's approval, the tool that it is for."""

    phase: str | None = None
    """For a reasoning step that only marks the start of a phase."""

    @property
    def is_chat(self) -> bool:
        return self.kind is _MODEL and self.operation not in ("embeddings", "compact")

    @property
    def is_root(self) -> bool:
        return self.span_id == self.run_id if self.run_id else self.parent_id is None
