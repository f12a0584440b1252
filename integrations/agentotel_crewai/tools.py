"""Tools, which CrewAI runs for a model's tool call or for an action in a ReAct prompt."""

import weakref
from functools import partial
from typing import Any

from crewai.tools.tool_failure import ToolFailure
from crewai.tools.tool_usage import I18N_DEFAULT
from crewai.utilities.string_utils import sanitize_tool_name

from agentotel.integration import (
    Patches,
    Step,
    ToolTracer,
    ToolUse,
    pick,
    record_failure,
    record_output,
)

# By the id of CrewAI's record of an action, which cannot be hashed.
_action_steps: dict[int, Step] = {}


def apply(patches: Patches) -> None:
    tools = ToolTracer(_describe_tool, _read_tool)
    for owner in ("BaseTool", "Tool"):
        patches.wrap("crewai.tools.base_tool", f"{owner}.run", tools.run)
        patches.wrap("crewai.tools.base_tool", f"{owner}.arun", tools.run_async)
    patches.wrap("crewai.tools.tool_usage", "ToolUsage._use", _run_action)
    patches.wrap("crewai.tools.tool_usage", "ToolUsage._ause", _run_action_async)


def _describe_tool(tool: Any, /, *args: Any, **kwargs: Any) -> ToolUse:
    arguments = dict(zip(tool.args_schema.model_fields, args, strict=False)) | kwargs
    function = getattr(tool, "func", None) or tool._run
    return ToolUse(sanitize_tool_name(tool.name), arguments, tool.description, function=function)


def _read_tool(step: Step, result: Any) -> None:
    if isinstance(result, ToolFailure):
        record_failure(step, result.as_agent_message())
    else:
        record_output(step, result)


def _run_action(wrapped: Any, usage: Any, args: Any, kwargs: Any) -> Any:
    tracer = ToolTracer(_describe_action, partial(_read_action, usage))
    return tracer.run(wrapped, usage, args, kwargs)


async def _run_action_async(wrapped: Any, usage: Any, args: Any, kwargs: Any) -> Any:
    tracer = ToolTracer(_describe_action, partial(_read_action, usage))
    return await tracer.run_async(wrapped, usage, args, kwargs)


def _describe_action(usage: Any, tool_string: str, tool: Any, calling: Any) -> ToolUse | None:
    """An action is one step, however often CrewAI tries the tool for it."""
    if usage._run_attempts > 1:
        return None
    function = getattr(tool._original_tool, "func", None) or tool.func
    arguments = calling.arguments or {}
    return ToolUse(sanitize_tool_name(tool.name), arguments, tool.description, function=function)


def _read_action(usage: Any, step: Step, _: str) -> None:
    """The text for the model is passed over, since CrewAI adds reminders to some results."""
    if usage.last_failure:
        record_failure(step, usage.last_failure.as_agent_message())
    else:
        record_output(step, usage.last_raw_result)
    latest = usage.tools_handler and usage.tools_handler.last_used_tool
    if not latest:
        return
    if id(latest) not in _action_steps:
        _action_steps[id(latest)] = step
        weakref.finalize(latest, _action_steps.pop, id(latest)).atexit = False
    elif _is_refused_repeat(usage):
        # The earlier outcome stands. The refusal is neither a recovery nor a second write.
        earlier = _action_steps[id(latest)]
        step.output = earlier.output
        step.error = earlier.error


def _is_refused_repeat(usage: Any) -> bool:
    """CrewAI runs nothing for an action that equals the one before it."""
    refusal = I18N_DEFAULT.errors("task_repeated_usage").format(tool_names=usage.tools_names)
    return bool(pick(str, usage.last_raw_result) == refusal)
