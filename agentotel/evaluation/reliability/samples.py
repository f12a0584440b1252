"""What the metrics need of a trial. It is small, so that many thousands can be held."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import Policy
from agentotel.analysis.rules import RULES
from agentotel.evaluation.reliability.agents import Part, parts_of
from agentotel.evaluation.reliability.result import Address
from agentotel.model.finding import Finding, Kind, Severity
from agentotel.model.run import Ending, Run
from agentotel.model.step import StepKind
from agentotel.model.trial import Labels, Variant

_BUILT_IN = {rule.name for rule in RULES}
_HARM = {Severity.WARNING: 0.25, Severity.ERROR: 1.0}
# Dollars for a token of a model that has no known price.
_INPUT_PRICE, _OUTPUT_PRICE = 5e-6, 15e-6
_PROSE_WORDS = 6
_MAX_DEPTH = 20
_MAX_COMPLAINTS = 10
_MAX_ARGUMENTS = 20_000


class Action(NamedTuple):
    name: str
    arguments: int
    """Equal for calls that ask for the same thing."""
    failed: bool
    raw_arguments: str
    address: Address
    run_start: int


@dataclass(slots=True, eq=False)
class Sample:
    """One trial of a task."""

    run: str
    task: str
    success: bool | None
    last_turn: Address
    last_start: int
    variant: Variant = Variant.BASELINE
    confidence: float | None = None
    actions: list[Action] = field(default_factory=list)
    hides_calls: bool = False
    """It may have made calls that were not recorded."""
    route: str = ""
    """The actions' names, a line each: a key that is quick to compare."""
    spent: Counter[str] = field(default_factory=Counter)
    harm: float | None = None
    """The weight of the worst violation. `None` when no policy judged the run."""
    agents: dict[str, Part] = field(default_factory=dict)


class Samples:
    """Gathers runs into trials."""

    def __init__(self, policy: Policy | None = None) -> None:
        self._rules = policy.rule_names if policy else frozenset()
        self._with_policy = bool(self._rules)
        self._partly_judged: set[Sample] = set()
        self._unfinished: set[Sample] = set()
        self._samples: list[tuple[Sample, Labels, str | None]] = []
        self._by_id: dict[str, Sample] = {}
        self._suites: dict[str | None, str] = {}

    def add_all(self, runs: Iterable[Run], complain: Callable[[str], None]) -> None:
        refused = 0
        for run in runs:
            try:
                self.add(run)
            except ValueError as error:
                refused += 1
                if refused <= _MAX_COMPLAINTS:
                    source = f"{run.source}, " if run.source else ""
                    complain(f"{source}run {run.id[:200]} is left out: {error}")
        if refused > _MAX_COMPLAINTS:
            complain(f"{refused - _MAX_COMPLAINTS:,} more runs are left out")

    def add(self, run: Run) -> None:
        """Raises `ValueError` for labels that cannot be understood, and adds nothing."""
        labels = Labels.read(run.labels)
        if labels.trial_id and run.is_lone_call:
            return
        sample = self._by_id.get(labels.trial_id or "")
        turn = Address(run.id, run.key)
        if sample is None:
            task = labels.task or run.id
            sample = Sample(run.id, task, None, turn, run.root.start, labels.variant)
            self._samples.append((sample, labels, run.source))
        if run.root.start > sample.last_start:
            sample.last_turn = turn
            sample.last_start = run.root.start
        if labels.trial_id:
            self._by_id[labels.trial_id] = sample
            if run.ending is Ending.SILENT:
                self._unfinished.add(sample)
        if labels.suite:
            self._suites[run.source] = labels.suite
        if labels.success is not None:
            sample.success = labels.success
        if labels.confidence is not None:
            sample.confidence = labels.confidence
        sample.hides_calls |= run.hides_calls
        calls = run.calls
        sample.actions += [_action(call, turn, run.root.start) for call in calls]
        sample.actions.sort(key=lambda action: action.run_start)  # Turns come in any order.
        sample.route = sys.intern("".join(f"{action.name!r}\n" for action in sample.actions))
        sample.spent.update(_spent(run, calls))
        for name, part in parts_of(run, calls).items():
            sample.agents[name] = sample.agents[name].merge(part) if name in sample.agents else part
        self._judge(sample, run)

    def _judge(self, sample: Sample, run: Run) -> None:
        weights = [_HARM[f.severity] for f in run.findings if _breaks_policy(f)]
        # A run that never reached a check broke no rule, so one check speaks for the whole set.
        self._with_policy |= bool(weights) or any(
            step.kind is StepKind.POLICY_CHECK for step in run.steps
        )
        unchecked = run.unchecked.keys() - _BUILT_IN
        unseen = run.ending is Ending.INCOMPLETE or (self._rules and self._rules <= unchecked)
        if weights or not unseen:
            sample.harm = max([sample.harm or 0.0, *weights])
        if unchecked:
            self._partly_judged.add(sample)

    @property
    def suites(self) -> set[str]:
        return {labels.suite for _, labels, _ in self._samples if labels.suite}

    def finish(self, compared_with: Self | None = None) -> list[Sample]:
        """Call it once, after the last run. Two sets that are compared name their tasks alike."""
        several = len(self.suites | (compared_with or self).suites) > 1
        # A trial that was killed records no outcome, and leaving it out would flatter the agent.
        self._unfinished = {sample for sample in self._unfinished if sample.success is None}
        for sample in self._unfinished:
            sample.success = False
        unnamed: Counter[str] = Counter()
        for sample, labels, source in self._samples:
            if not self._with_policy:
                sample.harm = None
            if labels.task is None:
                unnamed[sample.run] += 1  # Runs that share a trace are no repeats of a task.
                sample.task += f" ({unnamed[sample.run]})" * (unnamed[sample.run] > 1)
            elif several and (suite := labels.suite or self._suites.get(source)):
                sample.task = f"{suite}/{sample.task}"
        return [sample for sample, _, _ in self._samples]

    def notes(self) -> list[str]:
        numbered = [(s.task, s.variant, labels.number) for s, labels, _ in self._samples]
        numbered = [key for key in numbered if key[2] is not None and key[1] is Variant.BASELINE]
        counts = {
            "Runs with no `task_id`, each taken as a task of its own": sum(
                labels.task is None for _, labels, _ in self._samples
            ),
            "Runs with no `outcome`, left out of every score that needs one": sum(
                sample.success is None for sample, _, _ in self._samples
            ),
            "Runs whose tool calls were not recorded, left out of depths and differences": sum(
                sample.hides_calls for sample, _, _ in self._samples
            ),
            "Trials that never finished, taken as failures": len(self._unfinished),
            "Runs that repeat a `trial` number, taken as further trials of one agent": (
                len(numbered) - len(set(numbered))
            ),
            "Runs with a policy rule that could not be checked": len(self._partly_judged),
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]


def _breaks_policy(finding: Finding) -> bool:
    return finding.kind is Kind.POLICY_VIOLATION or finding.rule not in _BUILT_IN


def _action(call: Call, turn: Address, run_start: int) -> Action:
    step = call.execution if call.execution and call.step.message_index is None else call.step
    span_id = step.span_id if step.message_index is None else None
    return Action(
        sys.intern(call.name),
        hash(_without_prose(call.raw_arguments if call.arguments is None else call.arguments)),
        call.failed,
        sys.intern((call.raw_arguments or "")[:_MAX_ARGUMENTS]),
        Address(turn.run, turn.run_key, span_id, step.message_index),
        run_start,
    )


def _without_prose(value: Any, depth: int = 0) -> Any:
    """Arguments without their prose, which no two trials word alike."""
    if isinstance(value, dict | list) and depth > _MAX_DEPTH:
        return None
    if isinstance(value, dict):
        return frozenset((key, _without_prose(item, depth + 1)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(_without_prose(item, depth + 1) for item in value)
    if isinstance(value, str):
        return None if value.count(" ") + 1 >= _PROSE_WORDS else value
    # As text, since -1 and -2 hash alike.
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value), None


def _spent(run: Run, calls: list[Call]) -> dict[str, Any]:
    chats = [step for step in run.steps if step.is_chat]
    failures = sum(call.failed for call in calls) + sum(bool(chat.error) for chat in chats)
    spent: dict[str, Any] = {"model_calls": len(chats), "actions": len(calls), "errors": failures}
    if run.root.message_index is None:
        usage = run.usage
        guess = (usage.input_tokens or 0) * _INPUT_PRICE
        guess += (usage.output_tokens or 0) * _OUTPUT_PRICE
        spent["cost"] = guess if usage.cost is None else usage.cost
        ends = [step.end for step in run.steps if step.kind is not StepKind.OTHER]
        spent["time"] = max([run.root.end, *ends]) - run.root.start
        spent["model_time"] = sum(chat.end - chat.start for chat in chats)
    return spent
