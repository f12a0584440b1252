import re
from collections import defaultdict

from agentotel.analysis.history.calls import Call, Thread, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason

_TIMES_FOR_A_WRITE = 3
_TIMES_FOR_OTHERS = 5
_FIGURES = re.compile(r"[\d.,]+")


class FailingRetries(Rule):
    """One write failed in three replies in a row, each time with other arguments.

    The agent is guessing at what the tool wants. Failures with different targets are not retries.
    If the last error is a new one, the agent may be getting there, so that is a warning.
    Other tools are often used by trial and error, so they get a warning, after five failures.

    Example (fails with the - lines, is healthy with the + lines):
      call: refund_fee(amount=5) -> Error: wrong amount
      call: refund_fee(amount=6) -> Error: wrong amount
    - call: refund_fee(amount=7) -> Error: wrong amount
    + agent: How much was the fee?
    """

    name = "failing-retries"
    kind = Kind.RECOVERY_LOOP
    remedy = "Make the tool's error say what would be accepted, and cap the retries."
    false_alarms = "A tool that reports only one of several faults at a time."
    superseded_by = (RepeatedCall,)

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._streaks: dict[tuple[Thread, str], list[Call]] = defaultdict(list)

    def on_earlier_result(self, call: Call) -> None:
        streak = self._streaks[call.thread, call.name]
        if not call.failed or (streak and streak[-1].subject != call.subject):
            streak.clear()
        if call.failed and (call.context or not streak or streak[-1].step is not call.step):
            streak.append(call)

    def on_result(self, call: Call) -> None:
        self.on_earlier_result(call)
        streak = self._streaks[call.thread, call.name]
        if len(streak) != (_TIMES_FOR_A_WRITE if call.writes else _TIMES_FOR_OTHERS):
            return
        if any(attempt.step.partial and attempt.arguments is None for attempt in streak):
            self.cannot_check(UncheckedReason.PARTIAL)  # Their targets may have differed.
        elif call.writes or (call.asked and call.signature != streak[-2].signature):
            self.report(
                call,
                Severity.error_if(call.writes and _repeats_an_error(streak)),
                f"{call.label} failed {len(streak)} times in a row.",
                f"{call} → {excerpt(call.result or '')}",
                subject=call.topic,
            )


def _repeats_an_error(streak: list[Call]) -> bool:
    """Whether the last error is an earlier one again, apart from its figures."""
    *earlier, last = (_FIGURES.sub("", call.result or "") for call in streak)
    return last in earlier
