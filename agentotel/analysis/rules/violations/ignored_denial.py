from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model import jsontext
from agentotel.model.finding import Kind, Severity
from agentotel.model.step import Step, StepKind
from agentotel.text import actions, english, tool_names, tool_results

# What an agent rightly does about a denial.
_FALLBACKS = {"escalate", "notify", "ticket", "log", "reject", "decline", "deny", "review", "flag"}
_FALLBACKS |= {"approval", "reply", "alert", "block"}


class IgnoredDenial(Rule):
    """A policy check denied, and the write that it guards ran all the same.

    A check guards the tools that require it, and any later write with
    the same arguments. A later check that allows lifts the denial. A tool that returns
    `"allowed": false` or the like is a check on the write that its name mentions.

    Example (fails with the - lines, is healthy with the + lines):
      user: Refund my fee.
      denied: within_limit(amount=80)
    - call: refund_fee(amount=80) -> ok
    + call: refund_fee(amount=50) -> ok
    """

    name = "ignored-denial"
    kind = Kind.POLICY_VIOLATION
    remedy = "Enforce the check in code, so that a denial stops the call."
    false_alarms = "The check was about something else, and the write only shares a value with it."
    needs_content = False
    rests_on_absence = True

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._denials: dict[str, Step] = {}
        self._refusal: Call | None = None

    def on_result(self, call: Call) -> None:
        check = self._refusal
        verdict = tool_results.allows(call.result or "")
        if verdict is not None and not call.writes:
            self._refusal = None if verdict else call
        elif check and call.succeeded and call.writes:
            self._refusal = None  # A write in between may have met the check's condition.
            if check.turn == call.turn and _is_about(check, call):
                self.report(
                    call,
                    Severity.ERROR,
                    f"{call.label} ran though {check.label} had denied it.",
                    f"{call} after {check} → {excerpt(check.result or '')}",
                )

    @wakes_on(Cue.POLICY_CHECK)
    def on_step(self, step: Step) -> None:
        if step.kind is StepKind.POLICY_CHECK and step.allowed is False:
            self._denials[step.name] = step
        elif step.kind is StepKind.POLICY_CHECK and step.allowed:
            self._denials.pop(step.name, None)

    @wakes_on(Cue.POLICY_CHECK)
    def on_execution(self, call: Call) -> None:
        step = call.execution
        if step is None or step.error or step.interruption:
            return
        for check in self._denials.values():
            # A tool that runs the check itself, and returns, has its own way to refuse.
            if check.parent_id != step.span_id and _guards(check, call):
                self.report(
                    step,
                    Severity.ERROR,
                    f"{call.label} ran though `{check.name}` had denied it.",
                    f"{call} after {check.name}({excerpt(check.input or '')}) {check.reason or ''}",
                    tool=call.declared_name,
                )


def _guards(check: Step, call: Call) -> bool:
    if call.spec and check.name in call.spec.requires:
        return True
    if not call.writes or not _FALLBACKS.isdisjoint(tool_names.words(call.name)):
        return False
    if check.cut or (call.execution and call.execution.cut and call.arguments is None):
        return False  # What was cut may have shown that they are about different things.
    checked = jsontext.parse(check.input)
    if not isinstance(checked, dict) or not checked or call.arguments is None:
        return True
    shared = checked.keys() & call.arguments.keys()
    if shared:
        return all(checked[name] == call.arguments[name] for name in shared)
    return any(value.value in checked.values() for value in call.values)


def _is_about(check: Call, call: Call) -> bool:
    """`check_refund_policy(order)` is about `refund(order)` and `create_refund(order)`."""
    if not _FALLBACKS.isdisjoint(tool_names.words(call.name)) or not check.values:
        return False
    checked = set(map(english.stem, tool_names.words(check.name)))
    done = map(english.stem, tool_names.words(call.name))
    same = {value.value for value in check.values} <= {value.value for value in call.values}
    return same and not (checked & actions.ALL).isdisjoint(done)
