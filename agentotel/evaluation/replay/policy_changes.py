"""What a policy decided about a run then, and what one decides now."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from agentotel.analysis.history.calls import Call
from agentotel.evaluation.replay.result import Decision, Outcome
from agentotel.model.errors import BLOCKED
from agentotel.model.messages import Message
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.policies import Breach, Judgement, Policy, judge


class Decisions:
    """One policy's view of one run. A key is a call's, or else the span id of a step."""

    def __init__(self, policy: Policy, steps: list[Step]) -> None:
        self.subjects: dict[str, str] = {}
        self._breaches: dict[str, list[tuple[Judgement, Breach]]] = defaultdict(list)
        self._passed: dict[str, list[str]] = defaultdict(list)
        for judgement in judge(policy, steps):
            key = judgement.call.key if judgement.call else judgement.step.span_id
            self.subjects[key] = judgement.subject
            self._passed[key] += judgement.passed
            self._breaches[key] += [(judgement, breach) for breach in judgement.breaches]

    def decision(self, key: str) -> Decision:
        breaches = self._breaches[key]
        denials = [(judgement, breach) for judgement, breach in breaches if _denies(breach)]
        told = denials or breaches
        if not told:
            return Decision()
        return Decision(
            "denied" if denials else "unchecked",
            tuple(breach.rule.name for _, breach in told),
            tuple(breach.message(judgement.subject) for judgement, breach in told),
        )

    def would_stop(self, key: str) -> bool:
        return any(breach.rule.enforced for _, breach in self._breaches[key])

    def concern(self, key: str, rule: str) -> tuple[bool, bool]:
        """Whether a rule is broken here, and whether it applies here."""
        return rule in self.decision(key).rules, rule in self._passed[key]


def _denies(breach: Breach) -> bool:
    """An enforced rule also denies when it cannot find a field. Other gaps are the recording's."""
    lacks_field = breach.unknown is UncheckedReason.CONDITION
    return not breach.unknown or (breach.rule.enforced and lacks_field)


def as_recorded(steps: list[Step], calls: Sequence[Call], today: Decisions) -> dict[str, Decision]:
    """What the run's own policy checks say. Whatever is left out was allowed."""
    keys_at: dict[str, list[str]] = defaultdict(list)
    for call in calls:
        keys_at[(call.execution or call.step).span_id].append(call.key)
    stopped = {step.span_id for step in steps if step.error in BLOCKED}
    decisions: dict[str, Decision] = {}
    for check in steps:
        if check.policy_version is None or check.allowed:
            continue
        at, rule = check.parent_id or "", check.policy_rule or check.name
        # The calls of one reply share a span, so today's rule has to say which one was meant.
        keys = [key for key in keys_at[at] if rule not in decisions.get(key, Decision()).rules]
        alone = f"{at}/0" if f"{at}/0" in today.subjects and not keys_at[at] else at
        key = max(keys, key=lambda key: today.concern(key, rule), default=alone)
        known = decisions.get(key, Decision())
        denied = check.allowed is False or at in stopped or known.verdict == "denied"
        decisions[key] = Decision("denied" if denied else "unchecked", (*known.rules, rule))
    return decisions


def with_results(steps: list[Step], fresh: dict[Call, Outcome]) -> list[Step]:
    """The run as it would stand with today's results, had the agent done all the same things."""
    by_span = {call.execution.span_id: new for call, new in fresh.items() if call.execution}
    by_message = {(call.id, call.shown): new for call, new in fresh.items() if call.shown}

    def renewed(message: Message) -> Message:
        new = by_message.get((message.call_id, message.text)) if message.role == "tool" else None
        return message._replace(text=new.text, failed=new.raised) if new else message

    def renew(step: Step) -> Step:
        if new := by_span.get(step.span_id):
            return replace(step, output=new.text, error="tool_error" if new.raised else None)
        if by_message and step.input_messages:
            return replace(step, input_messages=list(map(renewed, step.input_messages)))
        return step

    return list(map(renew, steps))
