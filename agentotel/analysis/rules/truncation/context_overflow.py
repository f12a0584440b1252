import re

from agentotel.analysis.cues import USUAL_FINISH_REASONS, Cue, wakes_on
from agentotel.analysis.history.calls import excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.text.patterns import regex

_OVERFLOW = regex(
    r"context.?(?:length|window|size|limit)|prompt is too long|input is too long"
    r"|input token count.{0,40}exceeds",
    re.IGNORECASE,
)


class ContextOverflow(Rule):
    """The provider refused or stopped a call because the history does not fit the model.

    Example (fails with the - lines, is healthy with the + lines):
      user: Summarise the catalogue.
    - model error: maximum context length exceeded
    + model error: rate limited
    """

    name = "context-overflow"
    kind = Kind.CONTEXT_TRUNCATION
    remedy = "Keep large results in external memory, and summarise the history before it fills up."
    false_alarms = "Applications that wait for this error as their signal to shorten the history."
    needs_content = False

    @wakes_on(Cue.UNUSUAL_END)
    def on_step(self, step: Step) -> None:
        has_failed = step.error or step.error_text
        ended_well = not has_failed and step.finish_reason in USUAL_FINISH_REASONS
        if ended_well or not step.is_chat:
            return
        said = f"{step.finish_reason} {step.error} {(step.error_text or '')[:2000]}"
        if _OVERFLOW.search(said):
            message = "The history does not fit the model's context window."
            self.report(step, Severity.ERROR, message, excerpt(step.error_text or ""))
        elif step.error and step.error_text is None:
            self.cannot_check(UncheckedReason.NO_CONTENT)
