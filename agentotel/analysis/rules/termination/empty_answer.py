from agentotel.analysis.history.calls import Answer
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity


class EmptyAnswer(Rule):
    """The model's last reply has no text and no tool call, so the user got nothing.

    Example (fails with the - lines, is healthy with the + lines):
      user: When do you open?
    - agent:
    + agent: At nine.
    """

    name = "empty-answer"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Treat an empty reply as a failure, and ask the model again."
    false_alarms = "Agents that speak to the user through a tool and then end in silence."

    def on_answer(self, answer: Answer) -> None:
        step = answer.step
        if not answer.final or not step.reply or answer.text.strip() or step.reply.media:
            return
        if step.max_tokens == 0:
            return  # No reply was asked for, as when a prompt cache is warmed.
        if step.finish_reason != "length" and not step.partial:
            self.report(step, Severity.ERROR, "The run ended with an empty answer.")
