from agentotel.analysis.history.calls import excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step

# Classifiers and health checks stop at a token or two on purpose, and warming a cache at none.
_DELIBERATE_LIMIT = 5


class CutOffOutput(Rule):
    """A model's reply stopped at the token limit, in the middle of an answer or a call.

    Example (fails with the - lines, is healthy with the + lines):
      user: When is my book due?
    - cut off: It is due on
    + agent: It is due on Monday.
    """

    name = "cut-off-output"
    kind = Kind.CONTEXT_TRUNCATION
    remedy = "Raise the output token limit, or continue the reply when it stops at the limit."
    false_alarms = "Applications that continue a cut-off reply with another call."
    needs_content = False

    def on_step(self, step: Step) -> None:
        if step.is_chat and step.emitter is not None and not (step.finish_reason or step.error):
            self.cannot_check(UncheckedReason.PARTIAL)
        is_deliberate = step.max_tokens is not None and step.max_tokens <= _DELIBERATE_LIMIT
        if step.finish_reason == "length" and not is_deliberate:
            ending = excerpt(step.reply.text[-150:]) if step.reply else ""
            evidence = f"It ends: …{ending}" if ending else ""
            self.report(step, Severity.ERROR, "The reply was cut off at the token limit.", evidence)
