from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_names, tool_results
from agentotel.text.replies import Reply


class IgnoredDelegateFailure(Rule):
    """A delegate raised or said that it had failed, and the answer reports success all the same.

    A delegate is a nested agent, a tool that hands work over, or another speaker in a transcript.

    Example (fails with the - lines, is healthy with the + lines):
      user: Waive my fees.
      call: delegate_to_billing(brief="Waive the fees.") -> I was unable to waive them.
    - agent: All done!
    + agent: Sorry, that did not work.
    """

    name = "ignored-delegate-failure"
    kind = Kind.HANDOFF_FAILURE
    remedy = "Have delegates return a status, and check it before using what they say."
    false_alarms = "The work was done after all, in code that is not traced."
    reads_replies = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._failure: tuple[Step, str] | None = None
        self._speaker: Step | None = None

    @wakes_on(Cue.NAMED_AGENT, Cue.DELEGATION)
    def on_step(self, step: Step) -> None:
        if step.kind is StepKind.AGENT and not step.is_root and not step.interruption:
            self._returned(step, step.error_text or step.output or "", step.error is not None)
        elif step.is_chat and step.message_index is not None:
            last = self._speaker
            self._speaker = step
            if last and last.reply and last.agent and last.agent != step.agent:
                self._returned(last, last.reply.text, failed=False)

    @wakes_on(Cue.NAMED_AGENT, Cue.DELEGATION)
    def on_result(self, call: Call) -> None:
        if tool_names.delegates(call.name) and not tool_names.passes_control(call.name):
            self._returned(call.execution or call.step, call.result or "", call.failed)
        elif call.succeeded and call.writes:
            self._failure = None

    def _returned(self, step: Step, said: str, failed: bool) -> None:
        if failed or tool_results.is_failure(said) or Reply(said[:400]).reports_failure:
            self._failure = step, said
        elif (self._failure and self._failure[0].agent in (step.agent, None)) or (
            Reply(said[:400]).claims_success and step.kind is StepKind.AGENT
        ):
            self._failure = None

    @wakes_on(Cue.NAMED_AGENT, Cue.DELEGATION)
    def on_answer(self, answer: Answer) -> None:
        if not answer.final or not self._failure or not self.can_read(answer):
            return
        step, said = self._failure
        if answer.says.claims_success and step is not answer.step:
            self.report(
                answer.step,
                Severity.ERROR,
                "The answer reports success, but a delegate had failed.",
                f"{step.agent or step.name}: {excerpt(said or step.error or '')} "
                f"Answer: {excerpt(answer.text)}",
            )
