"""Decides how often a live run is looked at again as its spans come."""

from agentotel.model.step import Step


class ReanalysisBudget:
    """Keeps the cost of a live run linear in its spans, though each new span means another look.

    Work is counted in spans sorted. A run that has spent its budget is analysed when it closes.
    """

    PER_SPAN = 6
    FREE_SPANS = 3000
    REPLAY_COST = 15
    """The work of analysing one step again, after a late span."""
    RESERVE = 15
    """Times the budget, for looks after a call that fails, repeats or names no offered tool."""

    def __init__(self) -> None:
        self._spent = self._reserve_spent = 0
        self._calls_seen: set[int] = set()
        self._in_trouble = self._on_reserve = False

    def note(self, step: Step) -> None:
        calls = step.reply.tool_calls if step.reply else ()
        asked = {hash(call[1:]) for call in calls} or {hash((step.kind, step.name, step.input))}
        repeats = (calls or step.input) and not self._calls_seen.isdisjoint(asked)
        unknown = step.tools and any(all(c.name != t.name for t in step.tools) for c in calls)
        self._in_trouble |= bool(repeats or unknown or step.error)
        self._calls_seen |= asked

    def allows_look(self, spans: int) -> bool:
        budget = self.PER_SPAN * (self.FREE_SPANS + spans)
        self._on_reserve = self._spent > budget
        has_reserve = self._in_trouble and self._reserve_spent < self.RESERVE * budget
        return not self._on_reserve or has_reserve

    def spend(self, work: int, closing: bool) -> None:
        self._in_trouble = False
        if self._on_reserve and not closing:
            self._reserve_spent += work
        else:
            self._spent += work
