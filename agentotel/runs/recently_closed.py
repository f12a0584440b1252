"""Closed runs that are kept for a while, so that one which shows life again is checked on."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from agentotel.model.run import Run
from agentotel.model.step import StepKind
from agentotel.runs.assembly import Assembly


class Closed(NamedTuple):
    run: Run
    resource: dict[str, Any]
    summarised: bool
    """A summary span for it is already in the stream."""
    revision: int = 0
    """How often the run has closed before with another result."""


class Countable(NamedTuple):
    """A run to count in metrics, apart from what was counted when it closed before."""

    run: Run
    resource: dict[str, Any]
    counted: frozenset[str]
    """The span ids of those steps. If there are any, the run itself has been counted too."""


@dataclass(slots=True)
class Account:
    """What has been given out of one assembly's runs, so that nothing is given out twice."""

    _results: dict[str, list[Hashable]] = field(default_factory=dict)
    _sent_checks: set[str] = field(default_factory=set)
    _counted: set[str] = field(default_factory=set)

    def news(self, closed: Closed) -> Closed | None:
        """Return the run without the checks that were sent, or `None` if it says nothing new."""
        run = closed.run
        results = self._results.setdefault(run.root.span_id, [])
        result = run.verdict, run.ending
        checks = [check for check in run.checks() if check.span_id not in self._sent_checks]
        self._sent_checks.update(check.span_id for check in checks)
        run = replace(run, checks=checks.copy)
        if results[-1:] == [result]:
            return closed._replace(run=run, summarised=True) if checks else None
        results.append(result)
        return closed._replace(run=run, revision=len(results) - 1)

    def count(self, closed: Closed) -> Countable:
        run = closed.run
        steps = (*run.steps, *run.checks())
        ids = {step.span_id for step in steps if step.kind is not StepKind.OTHER}
        counted = frozenset(ids & self._counted)
        self._counted |= ids
        return Countable(run, closed.resource, counted)


@dataclass(slots=True)
class Rest:
    assembly: Assembly
    account: Account
    since: float
    size: int


class Resting:
    """Holds closed assemblies, the oldest first, within a size and an age."""

    def __init__(self, max_bytes: float, seconds: float) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._seconds = seconds
        self._kept: OrderedDict[Hashable, Rest] = OrderedDict()

    def get(self, key: Hashable) -> Rest | None:
        return self._kept.get(key)

    def put(self, key: Hashable, rest: Rest) -> None:
        self._kept[key] = rest
        self.size += rest.size

    def remove(self, key: Hashable) -> None:
        if rest := self._kept.pop(key, None):
            self.size -= rest.size

    def oldest(self) -> Any:
        return next(iter(self._kept))

    def is_past_limit(self, now: float) -> bool:
        if not self._kept:
            return False
        return self.size > self._max_bytes or now - self._kept[self.oldest()].since >= self._seconds
