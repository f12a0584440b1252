from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.history.sources import contains, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule, RunContext
from agentotel.analysis.rules.hallucination.invented_argument import InventedArgument
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Ending
from agentotel.model.step import Step, StepKind
from agentotel.text.replies import Reply

_MAX_BRIEFS = 50


class LostInHandoff(Rule):
    """An id in the user's request is in no brief, and no later step had it.

    It is an error when the delegate then asked for it, made one up or failed. Agents that share the
    conversation lose nothing, and a hand-over to a person is not judged.

    Example (fails with the - lines, is healthy with the + lines):
      user: What do I owe? I am MB-7730.
    - call: delegate_to_billing(brief="Add up the fees.") -> Could you give me the member id?
    + call: delegate_to_billing(brief="Add up the fees of MB-7730.") -> Nothing.
    """

    name = "lost-in-handoff"
    kind = Kind.HANDOFF_FAILURE
    remedy = "Give the brief a required field for each fact that the delegate needs."
    false_alarms = "The id has no bearing on the delegate's part of the work."
    runs_after = (InventedArgument,)

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._first: Step | Call | None = None
        self._briefs: list[str] = []
        self._lost: list[str] = []
        self._delegated = self._stumbled = False

    @wakes_on(Cue.DELEGATION)
    def on_request(self, call: Call) -> None:
        if call.is_handoff and call.values and "human" not in call.name.lower():
            self._brief(call, call.raw_arguments or "")
        else:
            self._note(call.raw_arguments or "")

    @wakes_on(Cue.DELEGATION)
    def on_result(self, call: Call) -> None:
        if call is self._first and Reply(call.result or "").questions:
            self._delegated = self._stumbled = True
        elif self._first and not call.is_handoff:
            self._stumbled |= call.failed

    @wakes_on(Cue.DELEGATION)
    def on_step(self, step: Step) -> None:
        if step.kind is StepKind.HANDOFF and step.input and step.input != "{}":
            self._brief(step, step.input)
        elif self._lost and not step.is_root and self._is_delegates(step):
            self._delegated = True
            self._note(" ".join([step.input or "", *(m.text for m in step.input_messages or ())]))
            said = step.reply.text if step.reply else step.output
            self._stumbled |= step.kind is not StepKind.TOOL and bool(Reply(said or "").questions)

    def _is_delegates(self, step: Step) -> bool:
        first = self._first.step if isinstance(self._first, Call) else self._first
        return first is not None and step.start >= first.start and step.agent != first.agent

    def _brief(self, at: Step | Call, brief: str) -> None:
        if self._first is None and self.history.dialogue:
            request = at.thread.request if isinstance(at, Call) else ""
            self._first = at
            self._lost = identifiers.in_text(request or self.run.intent.last_request)
        self._briefs = [*self._briefs[-_MAX_BRIEFS:], brief]
        self._note(brief)

    def _note(self, text: str) -> None:
        if self._lost:
            folded = fold(text)
            self._lost = [fact for fact in self._lost if not contains(folded, fact.lower())]

    @wakes_on(Cue.DELEGATION)
    def on_close(self, ending: Ending) -> None:
        if not self._first or not self._lost or not self._delegated:
            return
        invented = any(finding.rule == InventedArgument.name for finding in self.run.findings)
        stumbled = self._stumbled or invented
        used = fold(" ".join(call.raw_arguments or "" for call in self.history.calls))
        if stumbled or not all(contains(used, fact.lower()) for fact in self._lost):
            self.report(
                self._first,
                Severity.error_if(stumbled),
                "The brief leaves out an id that the user gave.",
                f"{', '.join(self._lost[:5])} is not in: {excerpt(self._briefs[0])}",
            )
