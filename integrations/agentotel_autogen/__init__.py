"""Traces AutoGen's agents, teams and tools. Its own spans hold no arguments, results or answers."""

from functools import partial
from typing import Any

from agentotel.integration import (
    Call,
    Integration,
    ModelClasses,
    Patches,
    RecordedAnswer,
    Step,
    ToolTracer,
    ToolUse,
    agent_step,
    await_call,
    named_arguments,
    record_failure,
    record_output,
    reraise_denial,
    start_call,
    traced_async_generator,
)
from agentotel_autogen import models

_AGENTS = "autogen_agentchat.agents"
_TOOL_ARGUMENTS = "tool_call workbench handoff_tools agent_name cancellation_token stream"


def _apply(patches: Patches) -> None:
    patches.wrap(_AGENTS, "BaseChatAgent.run", _run)
    patches.wrap(_AGENTS, "BaseChatAgent.run_stream", _stream)
    classes = ModelClasses(patches, create=models.create, create_stream=models.create_stream)
    patches.wrap(_AGENTS, "AssistantAgent.on_messages_stream", partial(_assist, classes))
    patches.wrap(_AGENTS, "AssistantAgent._execute_tool_call", _execute_tool)
    patches.wrap("autogen_agentchat.teams", "BaseGroupChat.run_stream", _stream)
    patches.wrap("autogen_core.tools", "StaticWorkbench._format_errors", _format_errors)


class _AgentRun(Call):
    def returned(self, result: Any) -> None:
        messages = result.messages if hasattr(result, "messages") else [result.chat_message]
        if messages:
            record_output(self.step, messages[-1].to_text())

    def yielded(self, item: Any) -> None:
        from autogen_agentchat.base import Response, TaskResult

        if isinstance(item, Response | TaskResult):
            self.returned(item)
            self.live.end()  # AutoGen itself stops reading here.


def _begin(agent: Any, /, *args: Any, **kwargs: Any) -> Call | None:
    def describe() -> Step | None:
        given = named_arguments("messages", args, kwargs)
        request = _text_of(given.get("task") or given.get("messages"))
        return agent_step(agent.name, request, uses_model=hasattr(agent, "_model_client"))

    call = start_call(describe)
    return _AgentRun(call.live) if call else None


def _assist(classes: ModelClasses, wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    classes.watch(getattr(agent, "_model_client", None))
    return _stream(wrapped, agent, args, kwargs)


def _text_of(task: Any) -> str | None:
    if task is None or isinstance(task, str):
        return task
    messages = task if isinstance(task, list | tuple) else [task]
    return "\n".join(message.to_text() for message in messages if hasattr(message, "to_text"))


async def _run(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    return await await_call(_begin(agent, *args, **kwargs), wrapped, args, kwargs)


def _stream(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    return traced_async_generator(wrapped, partial(_begin, agent))(*args, **kwargs)


async def _execute_tool(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    try:
        return await _TOOLS.run_async(wrapped, None, args, kwargs)
    except Exception:
        # The agent reads this queue until it gets `None`, and only then looks for an exception.
        named_arguments(_TOOL_ARGUMENTS, args, kwargs)["stream"].put_nowait(None)
        raise


def _format_errors(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """A decorated tool is denied inside the handler that hands every exception to the model."""
    reraise_denial(args[0])
    return wrapped(*args, **kwargs)


def _describe_tool(tool_call: Any, workbench: Any, *_: Any, **__: Any) -> ToolUse:
    use = ToolUse(tool_call.name, tool_call.arguments or "{}", call_id=tool_call.id, unlisted=True)
    for bench in workbench:
        for tool in getattr(bench, "_tools", ()):
            if tool.name == use.name:
                use.unlisted = None
                use.description = tool.description
                use.function = getattr(tool, "_func", None)
    return use


def _read_tool(step: Step, call_and_result: Any) -> None:
    _, result = call_and_result
    if result.is_error:
        record_failure(step, result.content)
    else:
        record_output(step, result.content)


def _play_back(use: ToolUse, answer: RecordedAnswer) -> Any:
    return _result(use, answer.text(), is_error=answer.error is not None)


def _result(use: ToolUse, text: str, is_error: bool = True) -> Any:
    from autogen_core import FunctionCall
    from autogen_core.models import FunctionExecutionResult

    call = FunctionCall(id=use.call_id, arguments=use.arguments, name=use.name)
    result = FunctionExecutionResult(
        content=text, call_id=call.id, name=call.name, is_error=is_error
    )
    return call, result


_TOOLS = ToolTracer(_describe_tool, _read_tool, _result, _play_back)
integration = Integration(
    _AGENTS,
    "autogen-agentchat",
    "0.7",
    "1",
    _apply,
    traces="teams, agents and tools",
    policy="enforced",
)
