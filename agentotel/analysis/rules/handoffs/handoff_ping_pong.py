from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_names


class HandoffPingPong(Rule):
    """Control came to the same agent a second time, with no tool call or answer in between.

    Example (fails with the - lines, is healthy with the + lines):
      call: transfer_to_billing() -> ok
      call: transfer_to_front_desk() -> ok
    + call: list_fees() -> [4]
      call: transfer_to_billing() -> ok
    """

    name = "handoff-ping-pong"
    kind = Kind.HANDOFF_FAILURE
    remedy = "Give each kind of request one owner, and cap the handoffs in a turn."
    false_alarms = "Agents that pass a draft back and forth on purpose: record `returns=True`."
    needs_content = False
    rests_on_absence = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._targets: list[str] = []
        self._turn = 0

    def on_request(self, call: Call) -> None:
        if call.turn != self._turn:
            self._turn = call.turn
            self._targets = []
        if call.is_handoff and tool_names.passes_control(call.name):
            self._arrive(call.name, call)

    @wakes_on(Cue.DELEGATION)
    def on_step(self, step: Step) -> None:
        if step.kind is StepKind.HANDOFF and step.transfer_mode != "return_to_caller":
            if step.transfer_mode == "pass_control" or not step.cut:
                self._arrive(step.name, step)
        elif step.reply and step.reply.text and not step.reply.tool_calls:
            self._targets = []  # A delegate has answered its supervisor.

    @wakes_on(Cue.DELEGATION)
    def on_result(self, call: Call) -> None:
        if call.succeeded and not call.is_handoff and not call.is_handoff_span:
            self._targets = []

    @wakes_on(Cue.DELEGATION)
    def on_answer(self, answer: Answer) -> None:
        self._targets = []

    def _arrive(self, name: str, at: Step | Call) -> None:
        target = tool_names.handoff_target(name)
        # One handoff may show both as a call and as a span.
        if self._targets[-1:] == [target]:
            return
        if target in self._targets:
            route = " → ".join([*self._targets, target])
            message = "Agents handed the work back and forth without doing any of it."
            self.report(at, Severity.ERROR, message, route, subject="run")
        self._targets = [*self._targets[-8:], target]
