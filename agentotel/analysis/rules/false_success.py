from agentotel.analysis import recovery
from agentotel.analysis.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity


class FalseSuccess(Rule):
    """The answer says that the work is done, though a call failed and nothing made it good.

    A failure is an exception, or an error returned as an ordinary result. An answer that admits
    the trouble is not a false success, and neither is one that follows a successful retry.
    """

    name = "false-success"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Check the completion conditions in code before an answer reports success."
    false_alarms = "The failed call was optional, and the answer is about work that did succeed."
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        acted = any(call.succeeded and call.writes for call in answer.calls)
        failures = [
            call
            for call in recovery.unrecovered(answer.calls)
            if call.writes or (call.effect is None and not acted)
        ]
        if self.is_reported(answer.step, "ignored-delegate-failure"):
            return
        if failures and self.can_read(answer) and answer.says.claims_success:
            failed = failures[-1]
            self.report(
                answer.step,
                Severity.ERROR,
                f"The answer reports success, but {failed.label} failed and was not made good.",
                f"{failed} → {excerpt(failed.result or '')} Answer: {excerpt(answer.text)}",
            )
