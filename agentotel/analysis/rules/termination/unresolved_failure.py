from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.model.finding import Kind, Severity
from agentotel.text import tool_results


class UnresolvedFailure(Rule):
    """A write failed, nothing made it good, and the answer does not claim otherwise.

    The agent failed honestly, so this is a warning. When the answer waits for the user to choose
    what to do next, the work is still going on and nothing is reported. Nor is a refusal, such as
    "forbidden" or "already exists", that the answer passes on.

    Example (fails with the - lines, is healthy with the + lines):
      user: Cancel loan LN-4021.
      call: cancel_loan(loan_id="LN-4021") -> {"error": "the ledger is locked"}
    - agent: Sorry, that did not work.
    + agent: The ledger is locked. Shall I try again?
    """

    name = "unresolved-failure"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Look at why the tool failed, and give the agent a retry or another route."
    false_alarms = "The tool was right to refuse, and telling the user was the whole job."
    needs_calls = True
    superseded_by = (FalseSuccess,)

    def on_answer(self, answer: Answer) -> None:
        unrecovered = [
            call for call in failures.unrecovered(answer.calls) if call.writes and not call.unknown
        ]
        if not answer.final or not unrecovered or self.is_superseded(answer.step):
            return
        failed = unrecovered[-1]
        is_told = answer.says.admits_trouble or failures.is_explained(failed, answer)
        if is_told and tool_results.is_refusal(failed.result or ""):
            return
        if not answer.says.waits and not tool_results.is_not_found(failed.result or ""):
            self.report(
                failed,
                Severity.WARNING,
                f"{failed.label} failed, and the run ended with that work undone.",
                f"{failed} → {excerpt(failed.result or '')}",
            )
