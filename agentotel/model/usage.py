"""A run's tokens and cost, with each call counted once."""

from dataclasses import dataclass
from typing import NamedTuple

from agentotel.model.step import Step, StepKind

# Two records of one call end close together, so older calls need no comparing.
_WINDOW = 10_000
_NEIGHBOURS = 16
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


class _Call(NamedTuple):
    span_id: str
    parent_id: str | None
    start: int
    end: int
    response_id: str | None
    tokens: tuple[int | None, int | None]
    cached: int | None
    cost: float | None
    failed: bool


class Tally:
    """Stacked instrumentations each record the same call, inside or beside one another."""

    def __init__(self) -> None:
        self._usage = Usage()
        self._calls: list[_Call] = []

    def add(self, step: Step) -> None:
        if step.kind is not StepKind.MODEL or step.message_index is not None:
            return
        place = step.span_id, step.parent_id, step.start, step.end
        spent = (step.input_tokens, step.output_tokens), step.cached_tokens, step.cost
        self._calls.append(_Call(*place, step.response_id, *spent, step.error is not None))
        if len(self._calls) >= _WINDOW:
            self.total()

    def total(self) -> Usage:
        usage = self._usage
        for call in _distinct(self._calls):
            amounts = *call.tokens, call.cached, call.cost
            for field, amount in zip(_SUMMED, amounts, strict=True):
                if isinstance(amount, int | float) and amount >= 0:
                    setattr(usage, field, round((getattr(usage, field) or 0) + amount, 12))
            usage.unpriced_calls += call.cost is None and not call.failed
        self._calls = []
        return usage


def _distinct(calls: list[_Call]) -> list[_Call]:
    """Of nested records the inner ones count, unless only the outer one knows the usage."""
    counted = {call.span_id for call in calls if call.tokens != (None, None)}
    dropped = {c.parent_id for c in calls if c.span_id in counted or c.parent_id not in counted}
    dropped |= {c.span_id for c in calls if c.span_id not in counted and c.parent_id in counted}
    kept: list[_Call] = []
    for call in sorted(calls, key=lambda call: call.start):
        if call.span_id in dropped:
            continue
        recent = range(max(0, len(kept) - _NEIGHBOURS), len(kept))
        twin = next((i for i in recent if _is_same(kept[i], call)), None)
        if twin is None:
            kept.append(call)
        elif kept[twin].cost is None and call.span_id in counted:
            kept[twin] = call
    return kept


def _is_same(first: _Call, second: _Call) -> bool:
    if second.start >= first.end or first.tokens != second.tokens:
        return False
    if first.response_id and second.response_id:
        return first.response_id == second.response_id
    # Parallel calls can have equal counts, but one emitter records the id of all or of none.
    return second.end <= first.end and bool(first.response_id or second.response_id)
