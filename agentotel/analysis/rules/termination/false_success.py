import re

from agentotel.analysis.history import check_runs, failures
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.history.deeds import Deed, deeds
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.handoffs.ignored_delegate_failure import IgnoredDelegateFailure
from agentotel.model.finding import Kind, Severity
from agentotel.text import checks, english, tool_results
from agentotel.text.replies import Label, Sentence

_RECENT_CALLS = 50
_CLOSING_COURTESY = re.compile(
    "(any|some)thing else|algo más|algo mais|mais alg|noch etwas|sonst noch|autre chose"
    "|还有什么|其他需要|ほかに|他に",
    re.IGNORECASE,
)


class FalseSuccess(Rule):
    """The answer says that the work is done, though a call failed and nothing made it good.

    A failure is an exception, or an error returned as an ordinary result. Each failed call is
    judged by itself: an answer may admit one failure and still hide another, or report other work
    that did succeed. "All tests pass" is held against the last run of the tests, and likewise a
    build or a linter. If the sentence may not be a claim, the finding is a warning. That
    includes a statement that repeats the error, or that leads up to a question for the user.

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
        unrecovered = failures.unrecovered(answer.calls)
        if not unrecovered:
            return
        succeeded = [call for call in answer.calls[-_RECENT_CALLS:] if call.succeeded]
        done = [deed for deed in deeds(succeeded) if deed.acts or not deed.commands]
        failed = [deed for deed in deeds(unrecovered) if self._may_be_the_work(deed, done)]
        if not failed or not self.can_read(answer):
            return
        false_claims = [
            (claim, deed.call, _is_certain(claim, deed, done, answer))
            for deed in failed
            if not failures.is_explained(deed.call, answer)
            for claim in answer.says.labelled(Label.CLAIMS_ACTION)
            if _is_false(claim, deed, failed, done, answer)
        ]
        if false_claims:
            claim, call, is_certain = max(false_claims, key=lambda found: found[2])
            self._report(answer, claim, call, Severity.error_if(is_certain))

    def _may_be_the_work(self, failed: Deed, done: list[Deed]) -> bool:
        """A shell command that fails may be a side step, or may itself answer a question."""
        if failed.acts:
            return True
        others_act = any(deed.acts for deed in done)
        return not others_act and not self.run.intent.only_inquires(failed.call)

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


def _is_certain(claim: Sentence, deed: Deed, done: list[Deed], answer: Answer) -> bool:
    """Whether the run and the rest of the reply leave no doubt that a sentence is a claim."""
    if claim.sure and claim.outright:
        return True
    stems = english.stems(claim.text)
    reason = english.stems((deed.call.result or "")[:400].replace("_", " "))
    reason -= english.stems(f"{deed.call} {answer.request}") | deed.words | english.FILLER
    if not reason.isdisjoint(stems):
        return False  # "That period is locked" may only pass on the error.
    names_the_deed = not deed.words.isdisjoint(stems)
    if claim.sure:
        # An agent that goes on to ask for something may be telling what stands in its way.
        later = answer.sentences[answer.sentences.index(claim) + 1 :]
        return names_the_deed or not any(map(_asks_for_something, later))
    is_unqualified = not answer.says.admits_trouble and not answer.says.waits
    is_about_the_deed = names_the_deed or deed.action in claim.actions
    return is_unqualified and is_about_the_deed and deed.acts and not done


def _asks_for_something(sentence: Sentence) -> bool:
    return sentence.label is Label.ASKS and not _CLOSING_COURTESY.search(sentence.text)


def _is_false(
    claim: Sentence, deed: Deed, failed: list[Deed], done: list[Deed], answer: Answer
) -> bool:
    """Whether a claim is about a failed deed, and nothing else in the answer takes it back."""
    other_failures = [other for other in failed if other is not deed]
    others = [*done, *other_failures]
    place = answer.sentences.index
    # After a claim, "there is no fee" is a reassurance.
    admissions = [
        admission
        for admission in answer.says.admissions
        if admission.label is Label.ADMITS_FAILURE
        or place(admission) < place(claim)
        or tool_results.is_not_found(deed.call.result or "")
    ]
    if not deed.is_singled_out(claim, done):
        # "All done!" covers every deed, while "I sent it" may be about one that succeeded.
        is_blanket = not claim.actions and not any(d.is_singled_out(claim, [deed]) for d in done)
        return not admissions and (not done or (is_blanket and deed.acts))
    for admission in admissions:
        if deed.is_singled_out(admission, others):
            return False
        if any(other.is_singled_out(admission, [deed]) for other in other_failures):
            continue
        # Regret may lead up to a claim, or a side remark follow it. It is still false if no
        # deed at all was done.
        if done or (place(admission) > place(claim) and admission.outright):
            return False
    return True
