"""Traces CrewAI's crews, agents and tools. Its event bus reports too late to stop a call."""

from functools import partial
from typing import Any

from agentotel import PolicyViolation, RunHalted
from agentotel.integration import (
    Call,
    Integration,
    Patches,
    Step,
    ToolCall,
    ToolTracer,
    ToolUse,
    agent_step,
    await_call,
    named_arguments,
    pick,
    react_messages,
    read_tool,
    record_failure,
    record_output,
    reraise_denial,
    rewriting_chats,
    run_call,
    start_call,
    trace_calls,
)

_EXECUTOR = "crewai.agents.agent_executor"
_USAGE = "crewai.tools.tool_usage"
_DEFAULT_CREW_NAME = "crew"


def _apply(patches: Patches) -> None:
    trace_calls(patches, "crewai", "Crew.kickoff", "Crew.akickoff", _begin_crew)
    trace_calls(patches, "crewai", "Agent.execute_task", "Agent.aexecute_task", _begin_task)
    patches.wrap("crewai", "Agent.kickoff", _kickoff)
    patches.wrap("crewai", "Agent.kickoff_async", _kickoff_async)
    patches.wrap(_EXECUTOR, "get_llm_response", _ask_model)

    tools = ToolTracer(_describe_tool, _read_tool)
    for owner in ("BaseTool", "Tool"):
        patches.wrap("crewai.tools.base_tool", f"{owner}.run", tools.run)
        patches.wrap("crewai.tools.base_tool", f"{owner}.arun", tools.run_async)
    patches.wrap(_USAGE, "ToolUsage._use", _run_action)
    patches.wrap(_USAGE, "ToolUsage._ause", _run_action_async)
    _let_denials_through(patches)


def _let_denials_through(patches: Patches) -> None:
    """CrewAI hands a tool's exception to the model, and starts a task that failed again."""
    from crewai.agent import core

    def reraise(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
        reraise_denial(args[0])
        return wrapped(*args, **kwargs)

    patches.wrap(_EXECUTOR, "failure_from_exception", reraise)
    not_retried = core._passthrough_exceptions
    core._passthrough_exceptions = (*not_retried, PolicyViolation, RunHalted)
    patches.on_removal(partial(setattr, core, "_passthrough_exceptions", not_retried))


def _name_of(agent: Any) -> str:
    """The role is taken as it was written, since the inputs that fill it in are content."""
    return str(getattr(agent, "_original_role", None) or agent.role).strip()


def _begin_crew(crew: Any, /, inputs: Any = None, *_: Any, **__: Any) -> Call | None:
    if crew.stream:
        return None  # The crew calls this method again, once its stream is read.
    name = crew.name or _DEFAULT_CREW_NAME
    if name == _DEFAULT_CREW_NAME and len(crew.agents) == 1:
        name = _name_of(crew.agents[0])
    return start_call(lambda: agent_step(name, inputs), _read_answer)


def _begin_task(agent: Any, /, task: Any, *_: Any, **__: Any) -> Call | None:
    return start_call(lambda: agent_step(_name_of(agent), task.description), _read_answer)


def _begin_kickoff(agent: Any, args: Any, kwargs: Any) -> Call | None:
    request = pick(str, named_arguments("messages", args, kwargs), "messages")
    return start_call(lambda: agent_step(_name_of(agent), request), _read_answer)


def _kickoff(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    from crewai.utilities.agent_utils import is_inside_event_loop

    if is_inside_event_loop():
        return wrapped(*args, **kwargs)  # It only returns the coroutine of `kickoff_async`.
    return run_call(_begin_kickoff(agent, args, kwargs), wrapped, args, kwargs)


async def _kickoff_async(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    return await await_call(_begin_kickoff(agent, args, kwargs), wrapped, args, kwargs)


def _read_answer(step: Step, result: Any) -> None:
    record_output(step, getattr(result, "raw", result))


def _ask_model(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    if kwargs.get("tools"):
        return wrapped(*args, **kwargs)
    with rewriting_chats(partial(_read_react_chat, kwargs.get("executor_context"))):
        return wrapped(*args, **kwargs)


def _read_react_chat(executor: Any, step: Step) -> None:
    """A model without tool calling is given a ReAct prompt."""
    from crewai.utilities.agent_utils import convert_tools_to_openai_schema

    if tools := getattr(executor, "original_tools", None):
        react_messages.rewrite(step, _parse)
        step.tools = [read_tool(schema) for schema in convert_tools_to_openai_schema(tools)[0]]


def _parse(text: str) -> ToolCall | str:
    from crewai.agents.parser import AgentFinish, parse

    parsed = parse(text)
    if isinstance(parsed, AgentFinish):
        return str(parsed.output)
    return ToolCall.of("", _shown_name(parsed.tool), parsed.tool_input)


def _shown_name(name: str) -> str:
    from crewai.utilities.string_utils import sanitize_tool_name

    return str(sanitize_tool_name(name))


def _describe_tool(tool: Any, /, *args: Any, **kwargs: Any) -> ToolUse:
    arguments = dict(zip(tool.args_schema.model_fields, args, strict=False)) | kwargs
    function = getattr(tool, "func", None) or tool._run
    return ToolUse(_shown_name(tool.name), arguments, tool.description, function=function)


def _read_tool(step: Step, result: Any) -> None:
    from crewai.tools.tool_failure import ToolFailure

    if isinstance(result, ToolFailure):
        record_failure(step, result.as_agent_message())
    else:
        record_output(step, result)


def _run_action(wrapped: Any, usage: Any, args: Any, kwargs: Any) -> Any:
    """An action of a ReAct prompt is one step, however often CrewAI tries the tool for it."""
    tracer = ToolTracer(_describe_action, partial(_read_action, usage))
    return tracer.run(wrapped, usage, args, kwargs)


async def _run_action_async(wrapped: Any, usage: Any, args: Any, kwargs: Any) -> Any:
    tracer = ToolTracer(_describe_action, partial(_read_action, usage))
    return await tracer.run_async(wrapped, usage, args, kwargs)


def _describe_action(usage: Any, tool_string: str, tool: Any, calling: Any) -> ToolUse | None:
    if usage._run_attempts > 1:
        return None
    function = getattr(tool._original_tool, "func", None) or tool.func
    arguments = calling.arguments or {}
    return ToolUse(_shown_name(tool.name), arguments, tool.description, function=function)


def _read_action(usage: Any, step: Step, _: str) -> None:
    """The text for the model is passed over, since CrewAI adds reminders to some results."""
    if usage.last_failure:
        record_failure(step, usage.last_failure.as_agent_message())
    elif pick(str, usage.last_raw_result) == _refusal_of_repeat(usage):
        record_failure(step, usage.last_raw_result)
    else:
        record_output(step, usage.last_raw_result)


def _refusal_of_repeat(usage: Any) -> str:
    """CrewAI answers an action that equals the one before it with this, and runs nothing."""
    from crewai.tools.tool_usage import I18N_DEFAULT

    return str(I18N_DEFAULT.errors("task_repeated_usage").format(tool_names=usage.tools_names))


integration = Integration(
    "crewai", "crewai", "1.15.56", "2", _apply, traces="crews, agents and tools", policy="enforced"
)
