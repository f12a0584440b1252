"""What a policy decides about one step."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

from agentotel.analysis.history.calls import Call
from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.policies.compiled import CompiledPolicy, PolicyRule

THE_RUN = "The run"


class Breach(NamedTuple):
    """A rule that was broken, or that could not be evaluated."""

    rule: PolicyRule
    problem: str
    """The rest of a sentence that starts with what was judged. It holds only declared names."""
    evidence: str = ""
    unknown: UncheckedReason | None = None
    """Why the rule could not be evaluated."""

    def message(self, subject: str) -> str:
        return f"{subject} {self.problem}. {self.rule.description}".strip()


@dataclass(slots=True)
class Judgement:
    """The rules that one step passed, and those that it breached."""

    step: Step
    call: Call | None = None
    subject: str = THE_RUN
    """What was judged, as a message may name it."""
    passed: list[str] = field(default_factory=list)
    """The names of the rules that applied and held."""
    breaches: list[Breach] = field(default_factory=list)
    is_wrapped: bool = False
    """The step is the inner record of a call that a wrapper around it records too."""

    @property
    def blocking(self) -> list[Breach]:
        return [breach for breach in self.breaches if breach.rule.enforced]

    def error(self) -> PolicyViolation | RunHalted | None:
        """Returns what to raise. Of several enforced rules, the one that stops most decides."""
        blocking = self.blocking
        for breach in blocking:
            if breach.rule.check == "budget":
                return RunHalted(breach.rule.name, breach.message(THE_RUN))
        if not blocking:
            return None
        first = min(blocking, key=lambda breach: breach.rule.spec.enforce == "tool_error")
        # No model reads what a tool's own code is given.
        for_model = first.rule.spec.enforce == "tool_error" and self.step.kind is StepKind.TOOL
        reason = first.message(self.subject)
        rule = first.rule
        return PolicyViolation(rule.name, reason, rule.remedy, for_model and not self.step.internal)

    def checks(self, policy: CompiledPolicy) -> list[Step]:
        """Returns one policy check for each rule that did not hold, or one for all that did."""
        if policy.file.spans == "all" and self.passed and not self.breaches:
            return [self._check(policy.name, ",".join(self.passed), True, policy.version)]
        checks = []
        for breach in self.breaches:
            allowed = None if breach.unknown else False
            checks.append(self._check(breach.rule.name, breach.rule.name, allowed, policy.version))
        return checks

    def _check(self, name: str, rule: str, allowed: bool | None, version: str) -> Step:
        at = self.step
        identity = f"{self.call.key if self.call else ''} {at.span_id} {allowed} {name} {version}"
        span_id = blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()
        kind = StepKind.POLICY_CHECK
        check = Step(kind, name, at.trace_id, span_id, at.span_id, at.start, at.start)
        check.run_id = at.run_id
        check.agent = at.agent
        check.allowed = allowed
        check.policy_rule = rule
        check.policy_version = version
        return check
