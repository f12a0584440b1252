"""Tools that run in the application: functions, MCP tools, agents, and the built-in kinds."""

import sys
from functools import partial
from typing import Any

from agentotel import PolicyViolation, RunHalted
from agentotel.integration import (
    LiveStep,
    Patches,
    RecordedAnswer,
    Step,
    StepKind,
    admit,
    await_call,
    describe_failure,
    enclosing,
    guard,
    is_enforced,
    read_tool,
    record_failure,
    record_input,
    record_output,
    responses_items,
    start,
    start_call,
    tool_error,
)
from agentotel_openai_agents.models import plain

_EXECUTION = "agents.run_internal.tool_execution"
_ACTIONS = "agents.run_internal.tool_actions"
_BUILT_IN = ("Computer", "LocalShell", "Shell", "CustomTool", "ApplyPatch")


def apply(patches: Patches) -> None:
    from agents.run_internal import tool_execution

    invoke = "_invoke_function_tool_with_metadata"
    invoke = invoke if hasattr(tool_execution, invoke) else "invoke_function_tool"  # Older.
    patches.wrap(_EXECUTION, invoke, _execute_function)
    for kind in _BUILT_IN:
        patches.wrap(_ACTIONS, f"{kind}Action.execute", _execute_built_in)
    # The SDK turns failures into text for the model. These are where it sees them.
    patches.wrap("agents.tool", "maybe_invoke_function_tool_failure_error_function", _on_failure)
    for module, name, note in (
        ("agents.exceptions", "ToolTimeoutError.__init__", _note_timeout),
        (_ACTIONS, "format_shell_error", _note_error),
        (_ACTIONS, "resolve_approval_rejection_message", _note_rejection),
    ):
        patches.wrap(module, name, partial(_watch, note))


async def _execute_function(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Every tool runs through here or below, outside the handlers that swallow its errors."""
    tool = kwargs["function_tool"]
    decorated = _is_decorated(tool)
    call = None if decorated else start_call(lambda: _function_step(kwargs), _read_function)
    try:
        admit(call.live if call else None, None if decorated else tool.name)
    except PolicyViolation as violation:
        return _result(tool_error(violation), is_error=True)
    except RecordedAnswer as answer:
        if answer.error:
            return _result(f"Error: {answer.text()}", is_error=True)
        return _result(answer.result(), is_error=False)
    return await await_call(call, wrapped, args, kwargs)


def _result(output: Any, is_error: bool) -> Any:
    wrapper = getattr(sys.modules["agents.tool"], "_FunctionToolInvocationResult", None)
    return wrapper(output, is_error) if wrapper else output


async def _execute_built_in(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    call = start_call(lambda: _built_in_step(kwargs), _read_built_in)
    return await await_call(call, wrapped, args, kwargs)


def _is_decorated(tool: Any) -> bool:
    """A decorator records its own step, with what it requires.

    But an approved call opens a new run, which has not seen the steps that met those
    requirements. And a policy may know a renamed tool by the name that the model sees.
    """
    name = getattr(getattr(tool, "__wrapped__", None), "__agentotel_name__", None)
    return bool(
        name and not tool.needs_approval and (name == tool.name or not is_enforced(tool.name))
    )


def _tool_step(name: str, call_id: str, arguments: str) -> Step:
    step = Step(StepKind.TOOL, name, call_id=call_id)
    record_input(step, arguments or "{}")
    return step


def _function_step(call: Any) -> Step:
    tool = call["function_tool"]
    step = _tool_step(tool.name, call["context"].tool_call_id, call["arguments"])
    schema = tool.params_json_schema
    step.spec = read_tool(
        {"name": tool.name, "description": tool.description, "parameters": schema}
    )
    return step


def _read_function(step: Step, result: Any) -> None:
    if not step.error and not step.interruption:
        record_output(step, result.output if hasattr(result, "is_sdk_generated_error") else result)


def _built_in_step(call: Any) -> Step | None:
    item = (call.get("call") or call["action"]).tool_call
    requests = responses_items.read_reply([plain(item)]).tool_calls
    return next((_tool_step(asked.name, asked.id, asked.arguments) for asked in requests), None)


def _read_built_in(step: Step, item: Any) -> None:
    if item.type == "tool_approval_item":
        step.interruption = "paused"
    elif step.error:
        return
    elif responses_items.has_failed(plain(item.raw_item)):
        record_failure(step, item.output)
    elif step.name != "computer":  # Its result is a screenshot.
        record_output(step, item.output)


def record_waiting(approval: Any, agent: LiveStep) -> None:
    """A function that waits for approval never reaches `_execute`."""
    call = approval.raw_item
    if getattr(call, "type", None) == "function_call":
        step = _tool_step(call.name, call.call_id, call.arguments)
        step.interruption = "paused"
        if live := start(step, agent.context):
            live.end()


def _on_failure(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
    """A decorated tool is stopped inside the handler that would swallow the exception."""
    if isinstance(error := kwargs.get("error"), PolicyViolation | RunHalted):
        raise error
    return _watch(_note_error, wrapped, instance, args, kwargs)


def _watch(note: Any, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    with guard:
        live = enclosing()
        if live and live.step.kind is StepKind.TOOL and not live.ended:
            note(live.step, kwargs.get("error", args[0] if args else None))
    return wrapped(*args, **kwargs)


def _note_error(step: Step, error: BaseException) -> None:
    describe_failure(error, step)


def _note_timeout(step: Step, _: object) -> None:
    step.error, step.error_text = "timeout", "The tool timed out."
    step.interruption = None


def _note_rejection(step: Step, _: object) -> None:
    step.interruption = "cancelled"
