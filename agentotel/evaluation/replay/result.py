"""What replay needs from today's tools, and what it finds."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from agentotel.model.messages import ToolSpec


class Outcome(NamedTuple):
    text: str
    """The result, or what the error said."""
    raised: bool = False


class Tool(NamedTuple):
    spec: ToolSpec
    call: Callable[[str], Outcome]
    """Takes the arguments as a JSON object."""


class Change(StrEnum):
    RESULT = "result"
    SCHEMA = "schema"
    DENIED = "denied"
    ALLOWED = "allowed"
    UNSURE = "unsure"
    """A result differs, and the replay itself may be the reason."""


class NotRun(StrEnum):
    """Why a call was answered from the recording."""

    NO_TOOLS = "no_tools"
    SKIPPED = "skipped"
    MISSING = "missing"
    NO_CONTENT = "no_content"
    PARTIAL = "partial"
    MISFIT = "misfit"
    NEVER_RAN = "never_ran"
    FAILED = "failed"
    WRITE = "write"
    UNDECLARED = "undeclared"
    DENIED = "denied"


@dataclass(frozen=True, slots=True)
class Difference:
    path: str
    """Such as `items[0].price`. Empty for the whole result."""
    was: str | None
    """As JSON, or `None` if there was nothing at this path."""
    now: str | None


@dataclass(frozen=True, slots=True)
class Dependent:
    """A later argument, or a value in the answer, that came from a result which has changed."""

    step: int | None
    """`None` for the answer."""
    tool: str | None
    argument: str | None
    value: str
    stale_at: str | None
    """The path that no longer holds the value. `None` if today's result still has it."""


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Literal["allowed", "denied", "unchecked"] = "allowed"
    rules: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Comparison:
    was: Decision
    now: Decision

    @property
    def change(self) -> Change | None:
        if self.now.verdict == "denied" and self.was.verdict != "denied":
            return Change.DENIED
        if self.was.verdict == "denied" and self.now.verdict == "allowed":
            return Change.ALLOWED
        return None


@dataclass(slots=True)
class Replayed:
    """One tool call."""

    step: int
    """Counts the run's tool calls from 1."""
    tool: str
    arguments: str | None
    span_id: str | None
    message_index: int | None
    not_run: NotRun | None = None
    misfits: list[str] = field(default_factory=list)
    """How the call, which once fitted, does not fit today's tools."""
    differences: list[Difference] = field(default_factory=list)
    doubt: str | None = None
    """Why the differences may not be the tool's doing."""
    dependents: list[Dependent] = field(default_factory=list)
    policy: Comparison | None = None

    @property
    def changes(self) -> list[Change]:
        found = [Change.SCHEMA] if self.misfits else []
        if self.differences:
            found.append(Change.UNSURE if self.doubt else Change.RESULT)
        if self.policy and self.policy.change:
            found.append(self.policy.change)
        return found


@dataclass(slots=True)
class Replay:
    run: str
    source: str | None
    steps: list[Replayed]
    other_decisions: list[tuple[str, Comparison]] = field(default_factory=list)
    """About what is no tool call of the agent's: the run, an answer, a retrieval."""
    no_content: bool = False

    @property
    def changes(self) -> list[Change]:
        others = [comparison.change for _, comparison in self.other_decisions if comparison.change]
        return [change for step in self.steps for change in step.changes] + others
