from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending
from agentotel.model.step import Step


class AbandonedRun(Rule):
    """The run fell silent in the middle of its work: no answer came, and its root never ended.

    The process may have died or may still be waiting, so this is a warning. If the run goes
    on, it is checked on, and its verdict leaves this finding out. A recorded pause is not reported.

    Example (fails with the - lines, is healthy with the + lines):
      user: Which books are there?
      call: list_books() -> ["Emma"]
    + agent: Only Emma.
      silence:
    """

    name = "abandoned-run"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Look for a crash, a kill or a call with no time-out after this step."
    false_alarms = "A wait past the idle time-out looks like a crash until the run goes on."
    needs_content = False
    reports_silence = True

    _last: Step | None = None

    def on_step(self, step: Step) -> None:
        if not step.is_root:
            self._last = step

    def on_close(self, ending: Ending) -> None:
        last = self._last
        if ending is not Ending.SILENT or last is None or last.interruption:
            return
        if any(call.is_answer and call.step is last for call in self.history.calls):
            return
        if last.run_id or _is_at_work(self.history.last):
            message = "The run fell silent after this step, with its work unfinished."
            self.report(last, Severity.WARNING, message, subject="run")


def _is_at_work(step: Step | None) -> bool:
    """Other emitters may have sent the root elsewhere, so an answer is taken as the end."""
    if step is None or not step.is_chat:
        return step is not None
    if step.reply:
        return bool(step.reply.tool_calls)
    # Gemini says `stop` for a tool call too, and the agent that is named never ended.
    return step.finish_reason == "tool_calls" or step.agent is not None
