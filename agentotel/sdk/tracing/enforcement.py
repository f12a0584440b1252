"""Stops a call before it runs. Unlike the rest of the SDK, this raises, and it fails closed."""

from typing import Any

from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk import runtime
from agentotel.sdk.content import capture
from agentotel.sdk.runtime import is_on, start
from agentotel.sdk.tracing.recorded_answer import RecordedAnswer
from agentotel.sdk.tracing.step import LiveStep, current_chain

GATED = (StepKind.TOOL, StepKind.RETRIEVAL, StepKind.MODEL)


def admit(live: LiveStep | None, tool: str | None = None) -> None:
    """Call it outside `guard`, after `start()` and before the work, or leave that to `Inside`.

    Raises `PolicyViolation` or `RunHalted`, and ends the step with it. `tool` names the tool that
    is about to run, so that it is denied even if a fault of ours left it without a step.

    In a regression test, it raises `RecordedAnswer` for each tool that would have run.
    """
    active = runtime.active
    if live:
        live.admitted = True
    if active is None:
        return
    if active.settings.policy or active.settings.halt_on:
        _enforce(active, live, tool)
    if active.playback:
        if live and live.step.kind in (StepKind.TOOL, StepKind.RETRIEVAL):
            raise active.playback(live)
        if tool is not None:
            raise RecordedAnswer(tool)


def _enforce(active: runtime.Runtime, live: LiveStep | None, tool: str | None) -> None:
    # A task may outlive its run, and an agent may run outside its caller's.
    error: Exception | None = live.run.halt if live else None
    if live is None or live.step is live.run.root:
        error = next((outer.run.halt for outer in current_chain() if outer.run.halt), None)
    policy = live.run.policy if live else active.settings.policy
    if error is None and policy:
        if live and (live.step.kind in GATED or live.step.phase is not None):
            error = live.run.judge(live.step)
        elif live is None and tool is not None:
            error = policy.deny_unseen(Step(StepKind.TOOL, tool))
    if error is None:
        return
    if isinstance(error, RunHalted):
        error = RunHalted(error.rule, error.reason)  # Each has a traceback of its own.
    if live:
        live.end(error)
    raise error


def is_enforced(tool: str) -> bool:
    """Whether an enforced rule names this tool."""
    policy = runtime.active and runtime.active.settings.policy
    return bool(policy and any(rule.enforced for rule in policy.rules_for(tool, False)))


def tool_error(violation: PolicyViolation) -> str:
    """What the model is to be told. Raises the violation if its rule asks for that instead."""
    if not violation.for_model:
        raise violation
    return f"Error: {violation}"


def phase(name: str) -> None:
    """Records that the run enters a phase of its policy.

    Raises `PolicyViolation` if the phases are enforced and this one may not come next.
    """
    if is_on():
        live = start(Step(StepKind.REASONING, "phase", phase=str(name)))
        admit(live)
        if live:
            live.end()


def approval(
    tool: str,
    arguments: dict[str, Any] | None = None,
    *,
    approved: bool = True,
    by: str | None = None,
) -> None:
    """Records a person's decision on one call of a tool, for the policy rules with `approved`.

    The call must have these `arguments`, and may have others. They and `by` are content.
    """
    if not isinstance(approved, bool):
        raise TypeError("`approved` is True or False, so that a typed 'no' cannot approve")
    if not is_on():
        return
    with guard:
        name = str(getattr(tool, "__agentotel_name__", tool))
        step = Step(StepKind.POLICY_CHECK, "approval", approves=name)
        capture.record_input(step, dict(arguments or {}))
        capture.record_output(step, capture.Decision(approved, by and f"by {by}"))
        if live := start(step):
            live.end()
