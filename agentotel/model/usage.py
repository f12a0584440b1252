"""A run's tokens and cost."""

from dataclasses import dataclass
from typing import TypeVar

from agentotel.model.step import Step, StepKind

_Amount = TypeVar("_Amount", int, float)
_MODEL = StepKind.MODEL  # Python 3.11 is slow to look a member up.


@dataclass(slots=True)
class Usage:
    """The tokens and cost of some model calls. What no call reported is `None`."""

    input_tokens: int | None = None
    """Cached tokens included."""
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    """US dollars, for the calls that have a cost."""
    unpriced_calls: int = 0
    """Calls that are missing from `cost`."""


class UsageTotal:
    """Adds up model calls. Give it each call once, after vendors' repeats have been merged."""

    def __init__(self) -> None:
        self._usage = Usage()

    def add(self, step: Step) -> None:
        if step.kind is not _MODEL or step.message_index is not None:
            return
        usage = self._usage
        usage.input_tokens = _plus(usage.input_tokens, step.input_tokens)
        usage.output_tokens = _plus(usage.output_tokens, step.output_tokens)
        usage.cached_tokens = _plus(usage.cached_tokens, step.cached_tokens)
        usage.cost = _plus(usage.cost, step.cost)
        usage.unpriced_calls += step.cost is None and step.error is None

    def total(self) -> Usage:
        if self._usage.cost:
            self._usage.cost = round(self._usage.cost, 12)
        return self._usage


def _plus(total: _Amount | None, amount: _Amount | None) -> _Amount | None:
    return (total or 0) + amount if isinstance(amount, (int, float)) and amount >= 0 else total
