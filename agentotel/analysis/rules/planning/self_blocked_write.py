from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending
from agentotel.text import fields, tool_names, tool_results

_MAX_RESULT_LENGTH = 8000
_RECENT_CALLS = 50
_STATE_NAMES = frozenset("status state stage phase".split())


class SelfBlockedWrite(Rule):
    """A write was refused because of the state that the agent's own write had just put a record in.

    Both writes were made in one turn, with different tools, on the same record. The first changed
    the record's status, the refusal names the old or the new one, and nothing made the second good.
    It is an error when the refusal names the old status, since the other order would then have
    worked. A user who asks for the second change in a later turn is not the agent's fault.

    Example (fails with the - lines, is healthy with the + lines):
      user: Add Emma to order OR-3310, and submit it.
    - call: submit_order(order_id="OR-3310") -> {"status": "sealed"}
    - call: add_book(order_id="OR-3310", title="Emma") -> Error: a sealed order cannot be changed
    - agent: It is submitted, but I could not add Emma.
    + call: add_book(order_id="OR-3310", title="Emma") -> {"status": "draft"}
    + call: submit_order(order_id="OR-3310") -> {"status": "sealed"}
    + agent: I added Emma and submitted it.
    """

    name = "self-blocked-write"
    kind = Kind.PLANNING_ERROR
    remedy = "Say in the tool's description that it locks the record, so that it is called last."
    false_alarms = "The two changes exclude each other, and the user had chosen the first."
    rests_on_absence = True

    @wakes_on(Cue.FAILURE)
    def on_answer(self, answer: Answer) -> None:
        if not answer.final:
            self._check_turn(answer.calls)

    @wakes_on(Cue.FAILURE)
    def on_close(self, ending: Ending) -> None:
        for thread in self.history.threads:
            self._check_turn(thread.calls)

    def _check_turn(self, calls: list[Call]) -> None:
        if not any(call.failed and call.writes for call in calls):
            return
        for refused in failures.unrecovered(calls):
            if refused.context or not refused.writes or refused.subject is None:
                continue
            blocker = self._blocker(refused, calls)
            if blocker and self.sees_all_calls():
                self.report(
                    refused,
                    Severity.error_if(_names(refused, self._state_before(blocker))),
                    f"{refused.label} was refused, because {blocker.label} had come before it.",
                    f"{blocker}, then {refused} → {excerpt(refused.result or '')}",
                )

    def _blocker(self, refused: Call, turn: list[Call]) -> Call | None:
        """Return the turn's last write on the record, if it set the state that is objected to."""
        place = turn.index(refused)
        if any(_changes(call, refused) for call in turn[place:]):
            return None  # The record was changed by another route.
        blocker = next((call for call in reversed(turn[:place]) if _changes(call, refused)), None)
        reason = refused.result or ""
        if blocker is None or blocker.tool == refused.tool or tool_results.is_outage(reason):
            return None
        new_state = _state(blocker)
        old_state = self._state_before(blocker)
        if not new_state or new_state == old_state or not (old_state or blocker.writes):
            return None
        asked = set(tool_names.words(refused.name))
        if _names(refused, {"already"}) and _is_what_was_asked(new_state, asked):
            return None
        return blocker if _names(refused, new_state) or _names(refused, old_state) else None

    def _state_before(self, write: Call) -> set[str]:
        earlier = self.history.calls[: self.history.calls.index(write)][-_RECENT_CALLS:]
        about_it = (c for c in reversed(earlier) if c.succeeded and c.subject == write.subject)
        return next(filter(None, map(_state, about_it)), set())


def _names(refused: Call, words: set[str]) -> bool:
    """Whether a refusal has all of some words."""
    return bool(words) and words <= set(tool_names.split_words((refused.result or "")[:400]))


def _changes(call: Call, refused: Call) -> bool:
    return call.succeeded and call.effect != "read" and call.subject == refused.subject


def _state(call: Call) -> set[str]:
    """Return the words of the outermost status in a result."""
    found = fields.read((call.result or "")[:_MAX_RESULT_LENGTH])
    states = [field for field in found if not field.is_key and field.name.lower() in _STATE_NAMES]
    outermost = min(states, key=lambda field: len(field.path), default=None)
    return set(tool_names.split_words(outermost.text[:100])) if outermost else set()


def _is_what_was_asked(state: set[str], tool_words: set[str]) -> bool:
    """A record that is already `closed` leaves `close_ticket` nothing to do."""
    return any(word.startswith(verb) for word in state for verb in tool_words if len(verb) > 2)
