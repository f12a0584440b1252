"""Decides how often a live run is looked at again as its spans come."""

from collections.abc import Iterable
from operator import attrgetter

from agentotel.analysis.ordering.events import Event
from agentotel.model.step import Step, StepKind
from agentotel.model.step_copies import changed

_TOOL = StepKind.TOOL  # Python 3.11 is slow to look a member up.
_PLAIN_ENDINGS = ("stop", "tool_calls")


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
        self._unjudged: list[Step] = []
        self._looked_at = 0
        """How many of the unjudged steps had come by the last look."""
        self._in_trouble = self._on_reserve = False

    def note(self, step: Step) -> None:
        self._unjudged.append(step)

    def is_in_trouble(self) -> bool:
        """Whether a call has failed, repeated or named no offered tool since the last look."""
        for place, step in enumerate(self._unjudged):
            if self._shows_trouble(step) and place >= self._looked_at:
                self._in_trouble = True
        self._unjudged.clear()
        self._looked_at = 0
        return self._in_trouble

    def _shows_trouble(self, step: Step) -> bool:
        calls = step.reply.tool_calls if step.reply else ()
        asked = {hash(call[1:]) for call in calls} or {hash((step.kind, step.name, step.input))}
        repeats = (calls or step.input) and not self._calls_seen.isdisjoint(asked)
        unknown = step.tools and any(all(c.name != t.name for t in step.tools) for c in calls)
        self._calls_seen |= asked
        return bool(repeats or unknown or step.error)

    def allows_look(self, spans: int) -> bool:
        budget = self.PER_SPAN * (self.FREE_SPANS + spans)
        self._on_reserve = self._spent > budget
        if not self._on_reserve:
            return True
        return self.is_in_trouble() and self._reserve_spent < self.RESERVE * budget

    def spend(self, work: int, closing: bool) -> None:
        self._in_trouble = False
        self._looked_at = len(self._unjudged)
        if self._on_reserve and not closing:
            self._reserve_spent += work
        else:
            self._spent += work


def sequel(last: Step, steps: Iterable[Step]) -> list[Event] | None:
    """Returns the steps' events if they are whole calls, made one after another since `last`.

    Such a call is no duplicate of another, lies in none, and has nothing to take from one.
    """
    events = []
    for step in sorted(steps, key=attrgetter("end")):
        if not (step.is_chat or step.kind is _TOOL) or step.partial or step.continues:
            return None
        is_parallel = step.kind is last.kind is _TOOL and step.emitter == last.emitter
        if step.start <= (last.start if is_parallel else last.end) or step.end <= last.end:
            return None
        events.append((False, step))
        last = step
    return events


def additions(fed: Iterable[Event], events: Iterable[Event]) -> list[Event] | None:
    """Returns the events that were not fed, or `None` if feeding them could hide a finding.

    That is so when a fed step has gone or says more now, or when a model call comes late.
    """
    earlier = {(begins, step.span_id): step for begins, step in fed}
    added = []
    has_added_chat = False
    for begins, step in events:
        known = earlier.pop((begins, step.span_id), None)
        if known is None:
            added.append((begins, step))
            has_added_chat |= step.is_chat
        elif has_added_chat or (known is not step and not _says_the_same(known, step)):
            return None
    return None if earlier else added


def _says_the_same(known: Step, step: Step) -> bool:
    if known.finish_reason is None and step.finish_reason in _PLAIN_ENDINGS:
        known = changed(known, finish_reason=step.finish_reason)
    return known == step
