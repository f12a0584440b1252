from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import check_runs
from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.history.check_runs import CheckClaim
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.termination.false_success import FalseSuccess
from agentotel.model.finding import Kind, Severity
from agentotel.text import checks
from agentotel.text.checks import Check

_RECENT_CALLS = 200


class UnverifiedCheck(Rule):
    """The answer says that tests, a build or a linter passed, and no call shows that.

    The check was never run, ran no tests, or last ran before the last edit to the code.

    Example (fails with the - lines, is healthy with the + lines):
      user: Fix the late fee.
      call: edit_file(path="fees.py", old="7", new="14") -> ok
    + call: bash(command="pytest") -> 9 passed
      agent: All tests pass.
    """

    name = "unverified-check"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Run the checks in code after the agent's last edit, and report their own result."
    false_alarms = (
        "A hook or a watcher ran the check, and the agent was told outside a tool result."
    )
    reads_replies = True
    superseded_by = (FalseSuccess,)

    @wakes_on(Cue.OFFERED_TOOLS, Cue.CALL)
    def on_answer(self, answer: Answer) -> None:
        if not check_runs.is_coding(answer) or not self.can_read(answer):
            return
        for claim in check_runs.claims(answer):
            if claim.sure:
                self._judge(answer, claim)

    def _judge(self, answer: Answer, claim: CheckClaim) -> None:
        calls = self.history.calls[-_RECENT_CALLS:]
        current = check_runs.since_last_edit(calls)
        if any(map(check_runs.may_hide_a_check, current)):
            return
        runs = check_runs.runs_of(claim, calls)
        if runs and runs[-1] in current:
            if checks.ran_nothing(runs[-1].result or ""):
                self._report(answer, claim, Severity.ERROR, "its last run found nothing to check")
        elif self.sees_all_calls():
            # One command, such as `make`, may build, test and lint. A linter only lints.
            others = {check for call in current for check in check_runs.checks_run_by(call)}
            severity = Severity.error_if(others <= {Check.LINT})
            why = "the code was edited after its last run" if runs else "it was never run"
            self._report(answer, claim, severity, why)

    def _report(self, answer: Answer, claim: CheckClaim, severity: Severity, why: str) -> None:
        message = f"The answer says that a check passed, but {why}."
        self.report(answer.step, severity, message, excerpt(claim.text))
