"""What a policy decides about one step."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import TYPE_CHECKING, NamedTuple

from agentotel.analysis.history.calls import Call
from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step, StepKind

if TYPE_CHECKING:
    from agentotel.policies.policy import PolicyRule


class Unknown(Exception):
    """A rule lacks what it needs to decide."""

    def __init__(self, why: UncheckedReason) -> None:
        self.why = why


class Breach(NamedTuple):
    """A rule that was broken, or that could not be evaluated."""

    rule: "PolicyRule"
    problem: str
    """Declared names only. It goes on from a subject: "`refund` ..."."""
    evidence: str = ""
    unknown: UncheckedReason | None = None
    """Why the rule could not be evaluated."""

    def message(self, subject: str) -> str:
        return f"{subject} {self.problem}. {self.rule.description}".strip()


@dataclass(slots=True)
class Judgement:
    step: Step
    call: Call | None
    subject: str
    """What was judged, as a message may name it."""
    kept: list[str] = field(default_factory=list)
    """The names of the rules that applied and held."""
    breaches: list[Breach] = field(default_factory=list)
    is_echo: bool = False
    """The step is the inner record of a call that a wrapper around it records too."""

    @property
    def blocking(self) -> list[Breach]:
        return [breach for breach in self.breaches if breach.rule.enforced]

    def error(self) -> PolicyViolation | RunHalted | None:
        """Of several enforced rules, the one that stops most decides."""
        blocking = self.blocking
        for breach in blocking:
            if breach.rule.demand == "budget":
                return RunHalted(breach.rule.name, breach.message("The run"))
        if not blocking:
            return None
        first = min(blocking, key=lambda breach: breach.rule.spec.enforce == "tool_error")
        # No model reads what a tool's own code is given.
        for_model = first.rule.spec.enforce == "tool_error" and self.step.kind is StepKind.TOOL
        reason, rule = first.message(self.subject), first.rule
        return PolicyViolation(rule.name, reason, rule.remedy, for_model and not self.step.internal)

    def checks(self, name: str, version: str, kept_too: bool) -> list[Step]:
        """One policy check for each rule that did not hold, or else one for all that did."""
        kept_too = kept_too and not self.breaches
        checks = (
            [self._check(name, ",".join(self.kept), True, version)]
            if self.kept and kept_too
            else []
        )
        for breach in self.breaches:
            allowed = None if breach.unknown else False
            checks.append(self._check(breach.rule.name, breach.rule.name, allowed, version))
        return checks

    def _check(self, name: str, rule: str, allowed: bool | None, version: str) -> Step:
        at = self.step
        identity = f"{self.call.key if self.call else ''} {at.span_id} {allowed} {name} {version}"
        span_id = blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()
        check = Step(
            StepKind.POLICY_CHECK, name, at.trace_id, span_id, at.span_id, at.start, at.start
        )
        check.run_id, check.agent, check.allowed = at.run_id, at.agent, allowed
        check.policy_rule, check.policy_version = rule, version
        return check
