from collections import defaultdict

from agentotel.analysis.history.calls import Call, Thread, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.model.finding import Kind, Severity

_TIMES = 3


class FailingRetries(Rule):
    """One write failed in three replies in a row, each time with other arguments.

    The agent is guessing at what the tool wants. Failures with different targets are not retries.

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
        if not call.writes:
            return
        self.on_earlier_result(call)
        streak = self._streaks[call.thread, call.name]
        if len(streak) == _TIMES:
            self.report(
                call,
                Severity.ERROR,
                f"{call.label} failed {_TIMES} times in a row.",
                f"{call} → {excerpt(call.result or '')}",
                subject=call.topic,
            )
