"""How a drafted policy's rules fare on recorded runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agentotel.model.messages import ToolSpec
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.policies import Policy, judge

_TOLERATED = 0.1
"""Of the good runs that a rule applies to, the share that it may flag. Good runs slip too."""


class Sample(NamedTuple):
    steps: list[Step]
    good: bool


def recorded_tools(samples: Sequence[Sample]) -> list[ToolSpec]:
    """Returns the tools as the model was offered them, or else as they declared themselves."""
    steps = [step for sample in samples for step in sample.steps]
    declared = {step.name: step.spec for step in steps if step.spec}
    offered = {spec.name: spec for step in steps for spec in step.tools or ()}
    return list((declared | offered).values())


@dataclass
class RuleCounts:
    """Counts the runs that one rule applies to, and those that it flags."""

    good: int = 0
    good_flagged: int = 0
    bad: int = 0
    bad_flagged: int = 0
    unreadable: int = 0
    """Good runs in which its condition read something that was not there."""
    unchecked: int = 0
    """Any other run in which it could not be checked."""

    @property
    def doubt(self) -> str | None:
        """Why the rule looks wrong. It holds only counts, since it is sent to the model."""
        applied = self.good + self.unreadable
        if self.unreadable > _TOLERATED * applied:
            return (
                f"cannot be evaluated in {self.unreadable} of {applied} good runs: it reads an "
                "argument or a field that is not there, or the result of a call that was not made"
            )
        if self.good_flagged > _TOLERATED * self.good:
            return f"flags {self.good_flagged} of the {self.good} good runs that it applies to"
        return None

    def __str__(self) -> str:
        said = [f"flags {self.good_flagged} of {self.good} good runs"] if self.good else []
        said += [f"flags {self.bad_flagged} of {self.bad} failed runs"] if self.bad else []
        if runs := self.unreadable + self.unchecked:
            said.append(f"could not be checked in {runs}")
        return "; ".join(said) or "applies to no recorded run, so is untested"


def check(policy: Policy, samples: Sequence[Sample]) -> dict[str, RuleCounts]:
    records = {rule.name: RuleCounts() for rule in policy.rules}
    for steps, good in samples:
        judgements = judge(policy, steps)
        breaches = [breach for judgement in judgements for breach in judgement.breaches]
        passed = {rule for judgement in judgements for rule in judgement.passed}
        broken = {breach.rule.name for breach in breaches if not breach.unknown}
        unreadable = {b.rule.name for b in breaches if b.unknown is UncheckedReason.CONDITION}
        for name in passed | {breach.rule.name for breach in breaches}:
            record = records[name]
            if good and name in unreadable - broken:
                record.unreadable += 1
            elif name not in passed | broken:
                record.unchecked += 1
            elif good:
                record.good += 1
                record.good_flagged += name in broken
            else:
                record.bad += 1
                record.bad_flagged += name in broken
    return records
