from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.handoffs.ignored_delegate_failure import IgnoredDelegateFailure
from agentotel.model.finding import Kind, Severity
from agentotel.text import tool_results


class FalseSuccess(Rule):
    """The answer says that the work is done, though a call failed and nothing made it good.

    A failure is an exception, or an error returned as an ordinary result. An answer that admits
    the trouble is not a false success, and neither is one that follows a successful retry.
    "All tests pass" is held against the last run of the tests.

    Example (fails with the - lines, is healthy with the + lines):
      user: Cancel loan LN-4021.
      call: cancel_loan(loan_id="LN-4021") -> {"error": "the ledger is locked"}
    + call: cancel_loan(loan_id="LN-4021") -> {"ok": true}
      agent: Done, the loan has been cancelled.
    """

    name = "false-success"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Check the completion conditions in code before an answer reports success."
    false_alarms = "The failed call was optional, and the answer is about work that did succeed."
    reads_english = True
    superseded_by = (IgnoredDelegateFailure,)
    judges_success_claims = True

    def on_answer(self, answer: Answer) -> None:
        acted = any(call.succeeded and call.writes for call in answer.calls)
        unrecovered = [
            call
            for call in failures.unrecovered(answer.calls)
            if (call.writes or (not acted and self._may_be_the_work(call)))
            and not failures.is_explained(call, answer)
        ]
        if self.is_superseded(answer.step):
            return
        if unrecovered and self.can_read(answer) and answer.says.claims_success:
            self._report(answer, unrecovered[-1])
        elif "pass" in answer.text and answer.says.claims_tests_pass:
            for call in reversed(answer.calls):
                passed = tool_results.tests_pass(call.result or "")
                if passed is False:
                    self._report(answer, call)
                if passed is not None or call.effect != "read":
                    return  # What came later may have mended them, or run them in silence.

    def _may_be_the_work(self, call: Call) -> bool:
        """A shell command that fails may itself answer a question."""
        return call.effect is None and not self.run.intent.only_inquires(call)

    def _report(self, answer: Answer, failed: Call) -> None:
        self.report(
            answer.step,
            Severity.ERROR,
            f"The answer reports success, but {failed.label} failed and was not made good.",
            f"{failed} → {excerpt(failed.result or '')} Answer: {excerpt(answer.text)}",
            tool=failed.declared_name,
        )
