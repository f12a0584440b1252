"""What a rule reports."""

from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b


class Kind(StrEnum):
    PLANNING_ERROR = "planning_error"
    TOOL_HALLUCINATION = "tool_hallucination"
    TOOL_CONFUSION = "tool_confusion"
    INITIALIZATION_FAILURE = "initialization_failure"
    ERROR_ACCUMULATION = "error_accumulation"
    RECOVERY_LOOP = "recovery_loop"
    CONTEXT_TRUNCATION = "context_truncation"
    PREMATURE_TERMINATION = "premature_termination"
    GOAL_DRIFT = "goal_drift"
    UNGROUNDED_ANSWER = "ungrounded_answer"
    POLICY_VIOLATION = "policy_violation"
    HANDOFF_FAILURE = "handoff_failure"


class Severity(StrEnum):
    WARNING = "warning"
    """A real slip that may be harmless or recovered."""
    ERROR = "error"
    """The run very likely went wrong."""

    @classmethod
    def error_if(cls, is_serious: object) -> "Severity":
        return cls.ERROR if is_serious else cls.WARNING


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    """Derived from what is reported, so a repeat has the same id."""
    kind: Kind
    rule: str
    severity: Severity
    message: str
    """Declared names only, so it is safe to export."""
    remedy: str
    trace_id: str
    span_id: str
    """The step at fault."""
    evidence: str = field(default="", repr=False)
    """Content: the values that show the fault."""
    message_index: int | None = None
    cause: str | None = None
    """The id of the earlier finding whose bad value led to this one."""
    tool: str | None = None
    """The tool that the finding is about. A name that nobody declared is content, so not given."""
    agent: str | None = None
    argument: str | None = None
    """The argument at fault, if the tool's schema declares it."""
    error_code: str | None = None
    """Why the call that the finding is about failed: a class, a status or a code."""

    @property
    def fingerprint(self) -> str:
        """The same for all findings of one problem, in any run. It holds no content."""
        parts = (self.rule, self.agent, self.tool, self.argument, self.error_code)
        identity = "\0".join(part or "" for part in parts)
        return blake2b(identity.encode(errors="replace"), digest_size=6).hexdigest()

    def as_dict(self) -> dict[str, str | int | None]:
        """Return the fields that reports show. A transcript has messages in place of spans."""
        return {
            "id": self.id,
            "kind": self.kind,
            "rule": self.rule,
            "severity": self.severity,
            "message": self.message,
            "evidence": self.evidence,
            "remedy": self.remedy,
            "span_id": self.span_id if self.message_index is None else None,
            "message_index": self.message_index,
            "cause": self.cause,
            "tool": self.tool,
            "agent": self.agent,
            "argument": self.argument,
            "error_code": self.error_code,
            "fingerprint": self.fingerprint,
        }
