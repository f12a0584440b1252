"""The result, as plain data for the terminal, JSON and HTML views."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from agentotel.model.step import Step

_DEEP = 6


class Stage(StrEnum):
    POLICY = "policy"
    TOOL_CHOICE = "tool_choice"
    ARGUMENT_NAMES = "argument_names"
    ARGUMENT_VALUES = "argument_values"
    ANSWER = "answer"

    @property
    def rank(self) -> int:
        return list(Stage).index(self)


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_JUDGED = "not_judged"
    MISSING = "missing"
    """The task has no run, which counts against the score."""


class Break(NamedTuple):
    stage: Stage
    reason: str
    expected: str | None = None
    actual: str | None = None
    step: Step | None = None


@dataclass(slots=True)
class Score:
    """The verdict on one trial of a task."""

    task: str
    capability: str
    depth: int | None
    """The number of calls in the reference."""
    should_refuse: bool
    verdict: Verdict = Verdict.MISSING
    stage: Stage | None = None
    reason: str = "The task has no run."
    expected: str | None = None
    actual: str | None = None
    run: str | None = None
    """The turn that holds the step at fault, or else the last turn."""
    run_key: str | None = None
    span_id: str | None = None
    message_index: int | None = None
    route: str | None = None
    """For a pass: `reference`, or `other` when different calls got there."""
    refused: bool | None = None
    unchecked: list[str] = field(default_factory=list)

    def fail(self, broken: Break) -> None:
        self.verdict = Verdict.FAILED
        self.stage, self.reason, self.expected, self.actual, step = broken
        if step:
            self.message_index = step.message_index
            self.span_id = step.span_id if step.message_index is None else None


@dataclass(slots=True)
class Evaluation:
    scores: list[Score]
    runs_without_reference: int
    judge: str | None
    """The model."""
    has_policy: bool
    judging: dict[str, Any] | None = None
    """How the judge fared."""
    left_out: list[str] = field(default_factory=list)
    """What could not be read, and why."""
    fail_under: float | None = None

    def gate(self) -> dict[str, Any] | None:
        """Runs that were not judged or not read neither pass a build nor count as wrong."""
        if self.fail_under is None:
            return None
        low, high = totals(self.scores)["score_range"]
        if self.left_out:
            result, detail = "undecided", "some runs could not be read, and were left out"
        elif high < self.fail_under:
            result, detail = "failed", f"the score is under {self.fail_under:g}"
        elif low < self.fail_under:
            result = "undecided"
            detail = f"too many runs were not judged to tell {self.fail_under:g}"
        else:
            result, detail = "passed", f"the score meets {self.fail_under:g}"
        return {"minimum": self.fail_under, "result": result, "detail": detail}

    def as_data(self) -> dict[str, Any]:
        by_depth = sorted(self.scores, key=lambda score: (score.depth is None, score.depth))
        return {
            **totals(self.scores),
            "runs_without_reference": self.runs_without_reference,
            "judge": self.judge,
            "judging": self.judging,
            "left_out": self.left_out,
            "gate": self.gate(),
            "has_policy": self.has_policy,
            "other_route": sum(score.route == "other" for score in self.scores),
            "by_capability": _grouped(self.scores, lambda score: score.capability),
            "by_depth": _grouped(by_depth, _depth),
            "refusals": self._refusals(),
            "results": [asdict(score) for score in self.scores],
        }

    def _refusals(self) -> dict[str, int]:
        asked = Counter((s.should_refuse, s.refused) for s in self.scores if s.refused is not None)
        return {
            "should_refuse": asked[True, True] + asked[True, False],
            "refused": asked[True, True],
            "wrongly_refused": asked[False, True],
        }


def totals(scores: list[Score]) -> dict[str, Any]:
    """What was not judged is left out of `score`, and `score_range` shows what it could change."""
    verdicts, stages = Counter(s.verdict for s in scores), Counter(s.stage for s in scores)
    total, passed, unknown = len(scores), verdicts[Verdict.PASSED], verdicts[Verdict.NOT_JUDGED]
    return {
        "score": passed / (total - unknown) if total > unknown else None,
        "score_range": [passed / total, (passed + unknown) / total] if total else [0, 1],
        "total": total,
        **{verdict.value: verdicts[verdict] for verdict in Verdict},
        "stages": {stage.value: stages[stage] for stage in Stage},
    }


def _grouped(scores: list[Score], name: Callable[[Score], str]) -> dict[str, dict[str, Any]]:
    groups: dict[str, list[Score]] = defaultdict(list)
    for score in scores:
        groups[name(score)].append(score)
    return {label: totals(members) for label, members in groups.items()}


def _depth(score: Score) -> str:
    if score.depth is None:
        return "not given"
    return f"{_DEEP}+" if score.depth >= _DEEP else str(score.depth)
