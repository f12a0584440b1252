"""Crews and agents, and the model calls of an agent that is given a ReAct prompt."""

from functools import partial
from typing import Any

from crewai.agent import core
from crewai.agents import parser
from crewai.utilities.agent_utils import convert_tools_to_openai_schema, is_inside_event_loop
from crewai.utilities.string_utils import sanitize_tool_name

from agentotel import PolicyViolation, RunHalted
from agentotel.integration import (
    Call,
    ModelClasses,
    Patches,
    Step,
    ToolCall,
    ToolSpec,
    agent_step,
    await_call,
    named_arguments,
    pick,
    react_messages,
    read_changed,
    read_tool,
    record_output,
    reraise_denial,
    rewriting_chats,
    run_call,
    start_call,
    trace_calls,
)
from agentotel_crewai import models

_EXECUTOR = "crewai.agents.agent_executor"
_DEFAULT_CREW_NAME = "crew"


def apply(patches: Patches) -> None:
    trace_calls(patches, "crewai", "Crew.kickoff", "Crew.akickoff", _begin_crew)
    trace_calls(patches, "crewai", "Agent.execute_task", "Agent.aexecute_task", _begin_task)
    patches.wrap("crewai", "Agent.kickoff", _kickoff)
    patches.wrap("crewai", "Agent.kickoff_async", _kickoff_async)
    classes = ModelClasses(patches, call=models.call)
    patches.wrap(_EXECUTOR, "get_llm_response", partial(_ask_model, classes))
    _let_denials_through(patches)


def _let_denials_through(patches: Patches) -> None:
    """CrewAI hands a tool's exception to the model, and starts a task that failed again."""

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


def _agent_step(agent: Any, request: Any) -> Step | None:
    return agent_step(_name_of(agent), request, uses_model=True)


def _begin_crew(crew: Any, /, inputs: Any = None, *_: Any, **__: Any) -> Call | None:
    if crew.stream:
        return None  # The crew calls this method again, once its stream is read.
    name = crew.name or _DEFAULT_CREW_NAME
    if name == _DEFAULT_CREW_NAME and len(crew.agents) == 1:
        name = _name_of(crew.agents[0])
    return start_call(lambda: agent_step(name, inputs), _read_answer)


def _begin_task(agent: Any, /, task: Any, *_: Any, **__: Any) -> Call | None:
    return start_call(lambda: _agent_step(agent, task.description), _read_answer)


def _begin_kickoff(agent: Any, args: Any, kwargs: Any) -> Call | None:
    request = pick(str, named_arguments("messages", args, kwargs), "messages")
    return start_call(lambda: _agent_step(agent, request), _read_answer)


def _kickoff(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    if is_inside_event_loop():
        return wrapped(*args, **kwargs)  # It only returns the coroutine of `kickoff_async`.
    return run_call(_begin_kickoff(agent, args, kwargs), wrapped, args, kwargs)


async def _kickoff_async(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    return await await_call(_begin_kickoff(agent, args, kwargs), wrapped, args, kwargs)


def _read_answer(step: Step, result: Any) -> None:
    record_output(step, getattr(result, "raw", result))


def _ask_model(classes: ModelClasses, wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    classes.watch(named_arguments("llm", args, kwargs).get("llm"))
    if kwargs.get("tools"):
        return wrapped(*args, **kwargs)
    with rewriting_chats(partial(_read_react_chat, kwargs.get("executor_context"))):
        return wrapped(*args, **kwargs)


def _read_react_chat(executor: Any, step: Step) -> None:
    """A model without tool calling is given a ReAct prompt."""
    if tools := getattr(executor, "original_tools", None):
        react_messages.rewrite(step, _parse)
        step.tools = read_changed(tools, _fields_of, _read_definition)


def _fields_of(tool: Any) -> list[Any]:
    return [tool.name, tool.description, id(getattr(tool, "args_schema", None))]


def _read_definition(tool: Any) -> ToolSpec:
    schemas = convert_tools_to_openai_schema([tool])[0]
    return read_tool(schemas[0])


def _parse(text: str) -> ToolCall | str:
    parsed = parser.parse(text)
    if isinstance(parsed, parser.AgentFinish):
        return str(parsed.output)
    return ToolCall.of("", sanitize_tool_name(parsed.tool), parsed.tool_input)
