"""Decides whether a problem's rate differs between two releases by more than chance."""

from enum import StrEnum
from math import exp, lgamma
from typing import NamedTuple

_FALSE_ALARM_RATE = 0.05
# The rule of three: what should have occurred three times is absent by chance once in twenty.
_EXPECTED_IF_PRESENT = 3


class Change(StrEnum):
    """What became of a problem, the most urgent first."""

    NEW = "new"
    WORSE = "worse"
    SAME = "same"
    BETTER = "better"
    GONE = "gone"


class Share(NamedTuple):
    """How many runs had a problem, of those that were checked for it."""

    runs: int
    checked: int

    @property
    def rate(self) -> float | None:
        return self.runs / self.checked if self.checked else None


def change(old: Share, new: Share, comparisons: int) -> Change:
    """The chance of a false `worse` is shared among all `comparisons`, so that a gate is steady."""
    if not old.runs and _is_missing(expected=new, among=old):
        return Change.NEW
    if not new.runs and _is_missing(expected=old, among=new):
        return Change.GONE
    threshold = _FALSE_ALARM_RATE / max(comparisons, 2)
    if _chance_of_excess(new, old) < threshold:
        return Change.WORSE
    if _chance_of_excess(old, new) < threshold:
        return Change.BETTER
    return Change.SAME


def _is_missing(expected: Share, among: Share) -> bool:
    if not expected.runs:
        return False
    return expected.runs * among.checked >= _EXPECTED_IF_PRESENT * expected.checked


def _chance_of_excess(first: Share, second: Share) -> float:
    """Fisher's exact test: the chance that `first` has this many of the affected runs, or more."""
    affected = first.runs + second.runs
    all_ways = _log_ways(first.checked + second.checked, affected)
    return sum(
        exp(_log_ways(first.checked, own) + _log_ways(second.checked, affected - own) - all_ways)
        for own in range(first.runs, min(affected, first.checked) + 1)
    )


def _log_ways(items: int, chosen: int) -> float:
    return lgamma(items + 1) - lgamma(chosen + 1) - lgamma(items - chosen + 1)
