"""Which rules hear each event. It is worked out once for all runs that have shown the same cues."""

from collections.abc import Iterable
from functools import lru_cache

from agentotel.analysis import cues
from agentotel.analysis.cues import Cue
from agentotel.analysis.history.history import Event
from agentotel.analysis.rule import Rule, in_running_order
from agentotel.model.run import UncheckedReason

Listeners = dict[Event, list[type[Rule]]]


class Roster:
    """Holds a set of rules, and those of them that the cues shown so far have woken."""

    def __init__(
        self,
        rules: tuple[type[Rule], ...],
        listening: Listeners,
        shown: frozenset[Cue],
        relatives: dict[frozenset[Cue], "Roster"],
    ) -> None:
        self.rules = rules
        self.listening = listening
        """The rules that have a method for each event, in running order."""
        self.awake = {
            event: [rule for rule in listeners if _is_awake(rule, event, shown)]
            for event, listeners in listening.items()
        }
        self.without_content = {
            rule.name: UncheckedReason.NO_CONTENT for rule in rules if rule.needs_content
        }
        """What is unchecked in a run whose content was not exported."""
        self.shown = shown
        self._relatives = relatives

    def after(self, more: Iterable[Cue]) -> "Roster":
        """Return the roster of a run that has shown these cues too."""
        shown = self.shown.union(more)
        if shown not in self._relatives:
            self._relatives[shown] = Roster(self.rules, self.listening, shown, self._relatives)
        return self._relatives[shown]


@lru_cache(maxsize=64)
def of(rules: tuple[type[Rule], ...]) -> Roster:
    """Return the roster of a run that has shown nothing yet."""
    ordered = in_running_order(rules)
    listening = {
        event: [rule for rule in ordered if getattr(rule, event) is not getattr(Rule, event)]
        for event in Event
    }
    return Roster(rules, listening, frozenset(), {})


def _is_awake(rule: type[Rule], event: Event, shown: frozenset[Cue]) -> bool:
    if awaited := cues.declared_for(getattr(rule, event)):
        return not awaited.isdisjoint(shown)
    return not rule.needs_calls or Cue.CALL in shown
