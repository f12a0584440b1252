"""Guardrails, as policy checks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from agentotel import Decision
from agentotel.integration import (
    Json,
    Patches,
    Step,
    StepKind,
    await_call,
    named_arguments,
    record_input,
    record_output,
    start_call,
)


def apply(patches: Patches) -> None:
    for module, kind, parameters, subject in (
        ("guardrail", "Input", "agent input context", _request),
        ("guardrail", "Output", "context agent agent_output", _answer),
        ("tool_guardrails", "ToolInput", "data", _tool_call),
        ("tool_guardrails", "ToolOutput", "data", _tool_call),
    ):
        check = partial(_check, parameters, subject)
        patches.wrap(f"agents.{module}", f"{kind}Guardrail.run", check)


# The SDK enforces a denial itself. Each subject is under a key of its own, so that the rules do
# not take a later call to another tool, with the same arguments, for the one that was denied.
def _request(call: Json) -> Json:
    return {"request": call["input"]}


def _answer(call: Json) -> Json:
    return {"answer": call["agent_output"]}


def _tool_call(call: Json) -> Json:
    context = call["data"].context
    return {"tool_call": {"name": context.tool_name, "arguments": context.tool_arguments}}


async def _check(
    parameters: str,
    subject: Callable[[Json], Json],
    wrapped: Any,
    guardrail: Any,
    args: Any,
    kwargs: Any,
) -> Any:
    def describe() -> Step:
        step = Step(StepKind.POLICY_CHECK, guardrail.get_name())
        record_input(step, subject(named_arguments(parameters, args, kwargs)))
        return step

    return await await_call(start_call(describe, _read), wrapped, args, kwargs)


def _read(step: Step, result: Any) -> None:
    if behavior := getattr(result, "behavior", None):
        allowed, reason = behavior["type"] == "allow", behavior.get("message", result.output_info)
    else:
        allowed, reason = not result.output.tripwire_triggered, result.output.output_info
    record_output(step, Decision(allowed, reason))
