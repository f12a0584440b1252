from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step, StepKind

_CAN_BE_REQUIRED = (StepKind.POLICY_CHECK, StepKind.RETRIEVAL, StepKind.REASONING)


class SkippedPrerequisite(Rule):
    """A tool ran before a step that it requires had succeeded.

    Declare these with `@agentotel.tool(requires=["get_order"])`. A tool, a retrieval, a reasoning
    step or a policy check that allowed can be required. Calls in earlier turns count.

    Example (fails with the - lines, is healthy with the + lines):
      tools: get_loan(loan_id), cancel_loan(loan_id)
      declare: cancel_loan(requires=["get_loan"])
      user: Cancel loan LN-4021.
    + call: get_loan(loan_id="LN-4021") -> {"fee": 0}
      call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "skipped-prerequisite"
    kind = Kind.PLANNING_ERROR
    remedy = "State the order of the steps in the prompt, or have the tool refuse to run early."
    false_alarms = "The required step ran in an earlier run, and no conversation id says so."
    needs_content = False
    rests_on_absence = True
    checks_lone_calls = True

    @classmethod
    def may_fault_lone_call(cls, step: Step, arguments: object) -> bool:
        return bool(step.spec and step.spec.requires)

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._passed: set[str] = set()

    @wakes_on(Cue.OTHER_STEP)
    def on_step(self, step: Step) -> None:
        if step.kind in _CAN_BE_REQUIRED and not step.error and step.allowed is not False:
            self._passed.add(step.name)

    def on_execution(self, call: Call) -> None:
        step = call.execution
        if step is None or call.spec is None:
            return
        missing = [name for name in call.spec.requires if not self._met(name)]
        if not missing:
            return
        why = unseen.why_unsure(self.history, call)
        if step.is_root:
            self.cannot_check(UncheckedReason.NO_REQUEST)
        elif why in (
            UncheckedReason.REMOTE_HISTORY,
            UncheckedReason.EARLIER_TURNS,
            UncheckedReason.INCOMPLETE,
        ):
            self.cannot_check(why)
        elif self.history.no_content and self.history.chats:
            self.cannot_check(UncheckedReason.NO_CONTENT)
        else:
            names = " and ".join(f"`{name}`" for name in missing)
            message = f"{call.label} ran before {names} had succeeded."
            self.report(step, Severity.ERROR, message, str(call), tool=call.declared_name)

    def _met(self, name: str) -> bool:
        if name not in self._passed:
            # A tool that ran with no result recorded is given the benefit of the doubt.
            calls = self.history.calls_to.get(name, ())
            if any(not call.failed and (call.done or call.execution) for call in calls):
                self._passed.add(name)
        return name in self._passed
