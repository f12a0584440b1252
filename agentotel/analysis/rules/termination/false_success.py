from agentotel.analysis.history import check_runs, failed_deeds
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.handoffs.ignored_delegate_failure import IgnoredDelegateFailure
from agentotel.model.finding import Kind, Severity
from agentotel.text import checks
from agentotel.text.replies import Label, Sentence

_RECENT_CALLS = 50


class FalseSuccess(Rule):
    """The answer says that the work is done, though a call failed and nothing made it good.

    A failure is an exception, or an error returned as an ordinary result. Each failed call is
    judged by itself: an answer may admit one failure and still hide another, or report other work
    that did succeed. "All tests pass" is held against the last run of the tests, and likewise a
    build or a linter. A failure of an earlier turn counts while the answer still tells of that
    very action, and so does a failed call of any name if no other call could have acted.
    If the sentence may not be a claim, the finding is a warning. That includes a statement that
    repeats the error, or that leads up to a question for the user.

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
    needs_calls = True
    reads_replies = True
    superseded_by = (IgnoredDelegateFailure,)
    judges_success_claims = True

    def on_answer(self, answer: Answer) -> None:
        if not self.is_superseded(answer.step):
            self._judge_actions(answer)
            self._judge_checks(answer)

    def _judge_actions(self, answer: Answer) -> None:
        work = failed_deeds.behind(answer, self.history.calls[-_RECENT_CALLS:], self.run.intent)
        if work is None or not self.can_read(answer):
            return
        if false_claims := work.false_claims():
            found = max(false_claims, key=lambda found: found.is_certain)
            self._report(answer, found.claim, found.call, Severity.error_if(found.is_certain))

    def _judge_checks(self, answer: Answer) -> None:
        calls = answer.calls[-_RECENT_CALLS:]
        if not any(map(check_runs.went_wrong, calls)) or not self.can_read(answer):
            return
        for claim in check_runs.claims(answer):
            runs = check_runs.runs_of(claim, calls)
            if not runs or not check_runs.went_wrong(runs[-1]):
                continue
            if any(map(check_runs.may_hide_a_check, calls[calls.index(runs[-1]) :])):
                continue
            # The claim may be about another selection of tests, which passed on the same code.
            current = check_runs.runs_of(claim, check_runs.since_last_edit(calls))
            is_sure = claim.sure and all(map(check_runs.went_wrong, current))
            self._report(answer, claim, runs[-1], Severity.error_if(is_sure))
        self._judge_fix(answer, calls)

    def _judge_fix(self, answer: Answer, calls: list[Call]) -> None:
        """To say "I fixed it" and leave out that the check still fails is half a false claim."""
        current = check_runs.since_last_edit(calls)
        if not check_runs.edits_code(current[0]) or not check_runs.went_wrong(current[-1]):
            return
        is_mentioned = answer.says.admits_trouble or checks.named_in(answer.text)
        claims = answer.says.surely(Label.CLAIMS_ACTION)
        if claims and not is_mentioned and not answer.says.waits:
            self._report(answer, claims[0], current[-1], Severity.WARNING)

    def _report(self, answer: Answer, claim: Sentence, failed: Call, severity: Severity) -> None:
        self.report(
            answer.step,
            severity,
            f"The answer reports success, but {failed.label} failed and was not made good.",
            f"{failed} → {excerpt(failed.result or '')} Answer: {excerpt(claim.text)}",
            tool=failed.declared_name,
        )
