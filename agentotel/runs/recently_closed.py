"""Keeps closed runs for a while, so that one which gets more spans can be opened again."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from agentotel.model.run import Run
from agentotel.model.step import StepKind
from agentotel.runs.assembly import Assembly
from agentotel.runs.sizes import SizedDict


class Closed(NamedTuple):
    """A run that has closed, with the resource of its root."""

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
class Reported:
    """What has been given out of one assembly's runs, so that nothing is given out twice."""

    _results: dict[str, list[Hashable]] = field(default_factory=dict)
    _sent_checks: set[str] = field(default_factory=set)
    _counted: set[str] = field(default_factory=set)

    def unreported(self, closed: Closed) -> Closed | None:
        """Return the run without the checks that were sent, or `None` if it says nothing new."""
        run = closed.run
        results = self._results.setdefault(run.root.span_id, [])
        result = run.verdict, run.ending
        checks = run.checks()
        if checks:
            checks = [check for check in checks if check.span_id not in self._sent_checks]
            self._sent_checks.update(check.span_id for check in checks)
            run = replace(run, checks=checks.copy)
        if results[-1:] == [result]:
            return closed._replace(run=run, summarised=True) if checks else None
        results.append(result)
        return Closed(run, closed.resource, closed.summarised, len(results) - 1)

    def count(self, closed: Closed) -> Countable:
        run = closed.run
        steps = (*run.steps, *run.checks())
        plain = StepKind.OTHER
        ids = {step.span_id for step in steps if step.kind is not plain}
        counted = frozenset(ids & self._counted)
        self._counted |= ids
        return Countable(run, closed.resource, counted)


class Kept(NamedTuple):
    """A closed run's assembly, kept in case more of it comes."""

    assembly: Assembly
    reported: Reported
    since: float


class RecentlyClosed(SizedDict[tuple[str, str | None], Kept]):
    """Holds closed assemblies, the oldest first, within a size and an age."""

    def __init__(self, max_bytes: float, seconds: float) -> None:
        super().__init__()
        self._max_bytes = max_bytes
        self._seconds = seconds

    def is_past_limit(self, now: float) -> bool:
        if not self:
            return False
        return self.size > self._max_bytes or now - self[self.oldest()].since >= self._seconds
