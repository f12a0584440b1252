"""A run's tokens and cost."""

from dataclasses import dataclass

from agentotel.model.step import Step, StepKind

_SUMMED = "input_tokens", "output_tokens", "cached_tokens", "cost"


@dataclass(slots=True)
class Usage:
    """What no call reported is `None`."""

    input_tokens: int | None = None
    """Cached tokens included."""
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost: float | None = None
    """US dollars, for the calls that have a cost."""
    unpriced_calls: int = 0
    """Calls that are missing from `cost`."""


class Tally:
    """It is given each call once: other vendors' repeats have been merged by then."""

    def __init__(self) -> None:
        self._usage = Usage()

    def add(self, step: Step) -> None:
        if step.kind is not StepKind.MODEL or step.message_index is not None:
            return
        usage = self._usage
        for field in _SUMMED:
            amount = getattr(step, field)
            if isinstance(amount, int | float) and amount >= 0:
                setattr(usage, field, round((getattr(usage, field) or 0) + amount, 12))
        usage.unpriced_calls += step.cost is None and step.error is None

    def total(self) -> Usage:
        return self._usage
