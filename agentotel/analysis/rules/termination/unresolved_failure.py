from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import failures, unseen
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.provenance import blame
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.model.finding import Kind, Severity
from agentotel.text import tool_results


class UnresolvedFailure(Rule):
    """A call failed, nothing made it good, and the answer does not claim otherwise.

    It is an error when the agent's own call was at fault: the tool rejected an argument that the
    agent chose or left out, or did not find an id that it made up, or a listed file whose
    folder it left out. Any other failed write is an honest failure, and so a warning. So is a
    rejection whose reason the answer passes on, since the user's wish may have been the obstacle.

    When the answer waits for the user to choose what to do next, the work is still going on and
    nothing is reported. Nor is a refusal, such as "forbidden" or "already exists", that the answer
    passes on.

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
    superseded_by = (FalseSuccess,)

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._own_faults: dict[str, tuple[Call, str]] = {}
        """For each tool, a failure that the agent caused and how. A later turn may mend it."""

    @wakes_on(Cue.FAILURE)
    def on_result(self, call: Call) -> None:
        if call.succeeded:
            self._own_faults.pop(call.tool, None)

    @wakes_on(Cue.FAILURE)
    def on_answer(self, answer: Answer) -> None:
        unrecovered = [call for call in failures.unrecovered(answer.calls) if not call.unknown]
        for call in unrecovered:
            self._note_own_fault(call, answer)
        if not answer.final or not (unrecovered or self._own_faults):
            return
        if self.is_superseded(answer.step):
            return
        if own_faults := self._unreported_own_faults():
            failed, how = own_faults[-1]
            message = f"{failed.label} {how}, and the agent never put that right."
            self._report(failed, Severity.ERROR, message)
        elif writes := [call for call in unrecovered if call.writes]:
            self._judge_honest_failure(writes[-1], answer)

    def _note_own_fault(self, call: Call, answer: Answer) -> None:
        if unseen.why_unsure(self.history, call):
            return
        how = blame.own_fault(call, self.history, self.run.provenance)
        if how and not blame.is_passed_on(call, answer) and not answer.says.waits:
            self._own_faults[call.tool] = (call, how)

    def _unreported_own_faults(self) -> list[tuple[Call, str]]:
        """Leave out the calls at which another rule has reported an error."""
        errors = {f.span_id for f in self.run.findings if f.severity is Severity.ERROR}
        faults = self._own_faults.values()
        return [(call, how) for call, how in faults if call.step.span_id not in errors]

    def _judge_honest_failure(self, failed: Call, answer: Answer) -> None:
        is_told = answer.says.admits_trouble or failures.is_explained(failed, answer)
        if is_told and tool_results.is_refusal(failed.result or ""):
            return
        if not answer.says.waits and not tool_results.is_not_found(failed.result or ""):
            message = f"{failed.label} failed, and the run ended with that work undone."
            self._report(failed, Severity.WARNING, message)

    def _report(self, failed: Call, severity: Severity, message: str) -> None:
        self.report(failed, severity, message, f"{failed} → {excerpt(failed.result or '')}")
