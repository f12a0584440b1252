from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import actions, english, tool_names


class UnkeptPromise(Rule):
    """The run ends on "I will now ...", naming a tool's action, and makes no such call.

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
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        if not answer.final or not answer.step.tools or not self.can_read(answer):
            return
        if answer.says.promise is None or answer.says.waits:
            return
        verb, sentence = answer.says.promise
        doable = any(
            english.stem(verb) in actions.verbs(spec.name)
            or (tool_names.verb(verb) and tool_names.effect(verb, None) == "read")
            for spec in answer.step.tools
        )
        ran_after = any(call.step.start > answer.step.start for call in answer.calls)
        if doable and not ran_after:
            message = "The run ended on announcing a step that it never took."
            self.report(
                answer.step, Severity.error_if(answer.turn <= 1), message, excerpt(sentence)
            )
