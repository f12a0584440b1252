from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, Thread, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step
from agentotel.text import money, numbers, repeats, tool_names
from agentotel.text.patterns import regex

_TIMES = 3
_TIMES_WHILE_WAITING = 10
_MAX_PAUSE_RESULT = 40
_MOTIONS = {"move", "turn", "rotate"}
_SHELL_PAUSE = regex(r"\bsleep[ (]\d")


@dataclass
class _Turn:
    """What the calls of one turn have brought so far."""

    seen: set[Hashable] = field(default_factory=set)
    since_progress: dict[Hashable, int] = field(default_factory=dict)
    failures: dict[Hashable, int] = field(default_factory=dict)
    last_reply: dict[Hashable, int] = field(default_factory=dict)
    results: dict[Hashable, str] = field(default_factory=dict)
    """The latest new result of each call."""
    previous: Call | None = None


class RepeatedCall(Rule):
    """The same call, alone or in a cycle, came three times in one turn and brought nothing new.

    Results that differ only by a request's id or time are the same. Paging changes the arguments
    or the result. Polling pauses between its calls, or gets a state that is unfinished or that
    changes in the end. Neither is a loop, and nor are retries that the application makes between
    two replies, scrolling or moving on, trying again after a change, or a write that was wanted
    several times. With a pause before each, a call may fail nine times.
    A repeated read that works is a warning, since runs often get past it.

    Example (fails with the - lines, is healthy with the + lines):
      call: list_books() -> Error: busy
      call: list_books() -> Error: busy
    - call: list_books() -> Error: busy
    + call: list_books() -> ["Emma"]
    """

    name = "repeated-call"
    kind = Kind.RECOVERY_LOOP
    remedy = "Cap retries, and tell the model to change its approach when a result repeats."
    false_alarms = "Polling with no pause, for a state that does not change before the turn ends."
    needs_calls = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._turns: dict[tuple[Thread, int], dict[str | None, _Turn]]
        self._turns = defaultdict(lambda: defaultdict(_Turn))
        self._may_be_polls: dict[Hashable, Call] = {}
        """Repeats that are forgiven if their result changes before the turn ends."""

    @wakes_on(Cue.UNUSUAL_END)
    def on_step(self, step: Step) -> None:
        if step.interruption == "paused":  # Code that is resumed starts again from its top.
            self._turns.pop((self.history.unasked, self.history.unasked.turn), None)

    def on_result(self, call: Call) -> None:
        if call.raw_arguments is None:
            return
        turn = self._turn_of(call)
        previous = turn.previous
        turn.previous = call
        times = self._count(call, turn)
        if times < _TIMES:
            return
        waited = _SHELL_PAUSE.search(call.raw_arguments) or _is_pause(previous, call)
        if call.failed:
            if not waited or times >= _TIMES_WHILE_WAITING:
                self._report(call, times)
        elif _changes_a_record(call):
            request = self.run.intent.request(call)
            is_wanted = numbers.asks_for_several(request, times, call.raw_arguments)
            if not is_wanted and times > money.instalments(request, call.raw_arguments):
                self._report(call, times)
        elif not waited and not _is_waiting_or_moving(call):
            self._report_unless_polling(call, times)

    @wakes_on(Cue.SUSPICION)
    def on_answer(self, answer: Answer) -> None:
        self._report_unchanged_polls()

    @wakes_on(Cue.SUSPICION)
    def on_close(self, ending: Ending) -> None:
        self._report_unchanged_polls()

    def _count(self, call: Call, turn: _Turn) -> int:
        """Return how often the call has had this outcome since the last sign of progress."""
        # Error texts often differ only in a request id or a time.
        outcome = call.signature, None if call.failed else self._first_alike(call, turn)
        reply = call.step.start if call.asked else self.history.chats
        if reply and turn.last_reply.get(outcome) == reply:
            return 0
        turn.last_reply[outcome] = reply
        if outcome not in turn.seen and not call.failed:
            turn.since_progress.clear()
            if turn.failures and call.effect != "read" and not _only_waits(call):
                turn.failures.clear()
        turn.seen.add(outcome)
        counts = turn.failures if call.failed else turn.since_progress
        counts[outcome] = counts.get(outcome, 0) + 1
        return counts[outcome]

    def _first_alike(self, call: Call, turn: _Turn) -> str:
        """Return the earlier result that this one repeats, or else this one."""
        result = call.result or ""
        latest = turn.results.setdefault(call.signature, result)
        if not repeats.are_alike(latest, result, call.name):
            turn.results[call.signature] = result
            self._may_be_polls.pop(call.signature, None)
        return turn.results[call.signature]

    def _report_unless_polling(self, call: Call, times: int) -> None:
        may_change = not call.came_empty and repeats.may_be_interim(call.result or "")
        if may_change and times < _TIMES_WHILE_WAITING:
            self._may_be_polls.setdefault(call.signature, call)
            self.run.note([Cue.SUSPICION])
        else:
            self._report(call, times)

    def _report_unchanged_polls(self) -> None:
        while self._may_be_polls:
            _, call = self._may_be_polls.popitem()
            if why := self.history.sources.missing:
                self.cannot_check(why)  # The result that differed may be the one that is lost.
            else:
                self._report(call, _TIMES)

    def _report(self, call: Call, times: int) -> None:
        if call.step.partial and not call.asked:
            self.cannot_check(UncheckedReason.PARTIAL)
            return
        how = "failed each time" if call.failed else "gave the same result"
        self.report(
            call,
            Severity.error_if(call.failed or _changes_a_record(call)),
            f"{call.label} was called {times} times with the same arguments and {how}.",
            f"{call} → {excerpt(call.result or '')}",
            subject=call.topic,
        )

    def _turn_of(self, call: Call) -> _Turn:
        """Calls that no model asked for share a thread, so each agent's are counted apart."""
        return self._turns[call.thread, call.turn][None if call.asked else call.step.agent]


def _is_pause(previous: Call | None, call: Call) -> bool:
    """Whether the call before this one only let time pass."""
    if previous is None or previous.failed or previous.signature == call.signature:
        return False
    return _only_waits(previous)


def _only_waits(call: Call) -> bool:
    """A pause takes at most a duration, and brings no data."""
    if _SHELL_PAUSE.search(call.raw_arguments or ""):
        return True
    result = call.result or ""
    if not call.values:
        return not call.writes and repeats.only_acknowledges(result, call.name)
    value, *others = call.values
    is_duration = not isinstance(value.value, str) and not tool_names.is_id_key(value.key)
    has_data = len(result) > _MAX_PAUSE_RESULT or result.startswith(("[", "{"))
    has_data = has_data and not repeats.only_acknowledges(result, str(call))
    return is_duration and not others and not has_data and not call.writes


def _is_waiting_or_moving(call: Call) -> bool:
    """An action such as scrolling moves on, though its acknowledgement stays the same."""
    result = call.result or ""
    if _only_waits(call) or (not call.came_empty and repeats.is_unfinished(result)):
        return True
    may_move = call.effect is None or _is_motion(call)
    return may_move and repeats.only_acknowledges(result, str(call))


def _changes_a_record(call: Call) -> bool:
    return call.writes and not _is_motion(call)


def _is_motion(call: Call) -> bool:
    """Whether a call names a direction but no thing to move, so that each one goes further."""
    texts = [value for value in call.values if isinstance(value.value, str)]
    return tool_names.verb(call.name) in _MOTIONS and len(texts) <= 1 and call.subject is None
