"""Traces LlamaIndex's agents and `AgentWorkflow`, and the tools that they run."""

import asyncio
from functools import partial
from types import MethodType
from typing import Any

from agentotel.integration import (
    Call,
    Inside,
    Integration,
    Patches,
    RecordedAnswer,
    Step,
    ToolCall,
    ToolTracer,
    ToolUse,
    agent_step,
    describe_failure,
    guard,
    named_arguments,
    pauses,
    react_messages,
    record_failure,
    record_output,
    reraise_denial,
    rewriting_chats,
    start_call,
)
from agentotel_llama_index import models

_WORKFLOW = "llama_index.core.agent.workflow"


def _apply(patches: Patches) -> None:
    from llama_index.core.agent.workflow import base_agent

    # A tool raises this to wait for a person's answer.
    if waiting := base_agent._get_waiting_for_event_exception():
        pauses.append(waiting)
    for owner in ("BaseWorkflowAgent", "AgentWorkflow"):
        patches.wrap(_WORKFLOW, f"{owner}.run", _run)
        patches.wrap(_WORKFLOW, f"{owner}._call_tool", _call_tool)
    patches.wrap(_WORKFLOW, "ReActAgent.take_step", _take_react_step)
    for owner in ("FunctionAgent", "ReActAgent"):
        patches.wrap(_WORKFLOW, f"{owner}._get_response", partial(models.ask, "chat tools"))
        streaming = partial(models.ask, "context chat tools")
        patches.wrap(_WORKFLOW, f"{owner}._get_streaming_response", streaming)


def _run(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    """`run` starts tasks and returns a handler, which the application may never await."""
    call = start_call(lambda: _describe_agent(agent, named_arguments("user_msg", args, kwargs)))
    if call is None:
        return wrapped(*args, **kwargs)
    try:
        with Inside(call.live):
            handler = wrapped(*args, **kwargs)
    except BaseException as error:
        call.live.end(error)
        raise
    with guard:
        handler._result_task.add_done_callback(partial(_end_run, call))
    return handler


def _describe_agent(agent: Any, given: dict[str, Any]) -> Step | None:
    request = given.get("user_msg")
    request = getattr(request, "content", request)
    name = getattr(agent, "root_agent", None) or agent.name
    return agent_step(name, request if isinstance(request, str) else None, uses_model=True)


def _end_run(call: Call, task: "asyncio.Task[Any]") -> None:
    error = asyncio.CancelledError() if task.cancelled() else task.exception()
    if type(error).__name__ == "WorkflowCancelledByUser":
        error = asyncio.CancelledError()
    if error is None:
        with guard:
            output = task.result().result
            answer = getattr(output, "structured_response", None) or str(output)
            record_output(call.step, answer)
    call.live.end(error)


async def _call_tool(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    output = await _TOOLS.run_async(wrapped, agent, args, kwargs)
    reraise_denial(getattr(output, "exception", None))  # A decorated tool is denied inside.
    return output


def _describe_tool(_: Any, ctx: Any, tool: Any, tool_input: dict[str, Any]) -> ToolUse:
    about = tool.metadata
    function = getattr(tool, "_real_fn", None)
    return ToolUse(about.get_name(), tool_input, about.description, function=function)


def _read_tool(step: Step, output: Any) -> None:
    if output.exception is not None:
        describe_failure(output.exception, step)
    elif output.is_error:
        record_failure(step, output.content)
    elif isinstance(output.raw_output, dict | list) and output.content == str(output.raw_output):
        record_output(step, output.raw_output)
    else:
        record_output(step, output.content)


def _play_back(use: ToolUse, answer: RecordedAnswer) -> Any:
    return _output(use, answer.text(), is_error=answer.error is not None)


def _output(use: ToolUse, text: str, is_error: bool = True) -> Any:
    from llama_index.core.tools import ToolOutput

    return ToolOutput(use.name, text, raw_input=use.arguments, raw_output=text, is_error=is_error)


def _parse(parser: Any, text: str) -> ToolCall | str:
    parsed = parser.parse(text, is_streaming=False)
    if parsed.is_done:
        return str(parsed.response)
    return ToolCall.of("", parsed.action, parsed.action_input)


async def _take_react_step(wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    def rewrite(step: Step) -> None:
        # Unlike a closure, a bound method equals that of the previous call.
        react_messages.rewrite(step, MethodType(_parse, agent.output_parser))
        tools = named_arguments("ctx llm_input tools", args, kwargs)["tools"]
        step.tools = models.read_tools(tools)

    with rewriting_chats(rewrite):
        return await wrapped(*args, **kwargs)


_TOOLS = ToolTracer(_describe_tool, _read_tool, _output, _play_back)
integration = Integration(
    _WORKFLOW,
    "llama-index-core",
    "0.14.15",
    "1",
    _apply,
    traces="agents and tools",
    policy="enforced",
)
