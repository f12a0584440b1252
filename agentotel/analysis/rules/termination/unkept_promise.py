from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text.replies import Label


class UnkeptPromise(Rule):
    """The run ends on "I will now ...", with its work open, and makes no further call.

    In a conversation, where the user can prompt it to go on, this is a warning.

    Example (fails with the - lines, is healthy with the + lines):
      tools: cancel_loan(loan_id)
      user: Cancel loan LN-4021.
    - agent: I will now cancel the loan.
    + agent: I will cancel the loan once you agree.
    """

    name = "unkept-promise"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "When a reply announces a call and makes none, ask the model to go on."
    false_alarms = "The application carries on in another run, or does the step in its own code."
    reads_replies = True

    @wakes_on(Cue.OFFERED_TOOLS)
    def on_answer(self, answer: Answer) -> None:
        if not answer.final or not answer.step.tools:
            return
        if any(call.step.start > answer.step.start for call in answer.calls):
            return
        if not failures.may_be_unfinished(answer) or not answer.says.may_end_on_a_promise:
            return
        if not self.can_read(answer) or answer.says.waits:
            return
        if answer.sentences and answer.sentences[-1] in answer.says.surely(Label.PROMISES):
            message = "The run ended on announcing a step that it never took."
            evidence = excerpt(answer.sentences[-1].text)
            self.report(answer.step, Severity.error_if(answer.turn <= 1), message, evidence)
