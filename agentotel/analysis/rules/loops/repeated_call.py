import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from agentotel.analysis.history.calls import Call, Thread, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.text import tool_results
from agentotel.text.tool_names import words

_TIMES = 3
_TIMES_WITH_PAUSES = 10
_WAITING = {"poll", "wait", "sleep", "status", "progress", "watch", "ping", "heartbeat"}
_PAUSES = {"wait", "sleep"}
# Each of these moves on, though its acknowledgement is the same.
_MOVES = {"scroll", "swipe", "press", "next", "step"}
_ACKNOWLEDGEMENT = 40
_NUMBERS = {"three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
_COUNT = re.compile(rf"\b(?:{'|'.join(_NUMBERS)}|(?<=add )\d|\d{{1,4}}(?= times))\b")


@dataclass
class _Turn:
    seen: set[Hashable] = field(default_factory=set)
    since_progress: dict[Hashable, int] = field(default_factory=dict)
    failures: dict[Hashable, int] = field(default_factory=dict)
    last_reply: dict[Hashable, int] = field(default_factory=dict)
    waited: bool = False


class RepeatedCall(Rule):
    """The same call, alone or in a cycle, came three times in one turn and brought nothing new.

    Paging changes the arguments or the result, and polling waits on a result that says it is
    pending. Neither is a loop, and nor are retries that the application makes between two replies.
    Nor is scrolling, trying again after a change, or a write that was wanted several times.
    With a pause before each, a call may fail nine times.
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
    false_alarms = "Polling where neither the tool's name nor its result says so in English."

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._turns: dict[tuple[Thread, int], dict[str | None, _Turn]]
        self._turns = defaultdict(lambda: defaultdict(_Turn))

    def on_step(self, step: Step) -> None:
        if step.interruption == "paused":  # Code that is resumed starts again from its top.
            self._turns.pop((self.history.unasked, self.history.unasked.turn), None)

    def on_result(self, call: Call) -> None:
        if call.succeeded and not _PAUSES.isdisjoint(words(call.name)):
            self._turn_of(call).waited = True
        if call.raw_arguments is None or (not call.failed and _is_polling(call)):
            return
        turn = self._turn_of(call)
        waited = turn.waited
        turn.waited = False
        # Error texts often differ only in a request id or a time.
        outcome = call.signature, None if call.failed else hash(call.result)
        reply = call.step.start if call.asked else self.history.chats
        if reply and turn.last_reply.get(outcome) == reply:
            return
        turn.last_reply[outcome] = reply
        if outcome not in turn.seen and not call.failed:
            turn.since_progress.clear()
            if call.effect != "read":
                turn.failures.clear()
        turn.seen.add(outcome)
        counts = turn.failures if call.failed else turn.since_progress
        times = counts[outcome] = counts.get(outcome, 0) + 1
        if times < _TIMES or (waited and call.failed and times < _TIMES_WITH_PAUSES):
            return
        if not call.failed and self._is_meant(call, times, waited):
            return
        if call.step.partial and not call.asked:
            self.cannot_check(UncheckedReason.PARTIAL)
            return
        how = "failed each time" if call.failed else "gave the same result"
        self.report(
            call,
            Severity.error_if(call.failed or call.writes),
            f"{call.label} was called {times} times with the same arguments and {how}.",
            f"{call} → {excerpt(call.result or '')}",
            subject=call.topic,
        )

    def _turn_of(self, call: Call) -> _Turn:
        """Calls that no model asked for share a thread, so each agent's are counted apart."""
        return self._turns[call.thread, call.turn][None if call.asked else call.step.agent]

    def _is_meant(self, call: Call, times: int, waited: bool) -> bool:
        if call.writes:
            counts = _COUNT.findall(self.run.intent.request(call)[:2000].lower())
            return any(times <= (_NUMBERS.get(count) or int(count)) for count in counts)
        moves = not _MOVES.isdisjoint(words(call.name))
        return waited or (moves and len(call.result or "") < _ACKNOWLEDGEMENT)


def _is_polling(call: Call) -> bool:
    return not _WAITING.isdisjoint(words(call.name)) or tool_results.is_pending(call.result or "")
