"""The capability whose hooks make a step of each run, model call and tool call."""

from functools import partial
from typing import Any

from pydantic_ai import DeferredToolRequests, ToolReturn, capabilities

from agentotel.integration import (
    Step,
    StepKind,
    ToolTracer,
    ToolUse,
    await_call,
    framework_model_step,
    guard,
    record_input,
    record_output,
    set_conversation,
    start_call,
)
from agentotel_pydantic_ai import models


class Tracing(capabilities.AbstractCapability[Any]):  # type: ignore[misc]
    """Runs each part of a run as a step."""

    def durable_traits(self) -> Any:
        """A durable agent refuses a capability that is added to one run, unless it says this."""
        return capabilities.DurableTraits(safe_at_runtime=True)

    async def wrap_run(self, ctx: Any, *, handler: Any) -> Any:
        call = start_call(partial(_agent_step, ctx), _read_output)
        if call:
            with guard:
                set_conversation(call.live, ctx.conversation_id)
                if call.live.run.policy and ctx.prompt is None:
                    call.live.run.resume(call.step, models.read_history(ctx.messages))
        return await await_call(call, handler, (), {})

    async def wrap_model_request(self, ctx: Any, *, request_context: Any, handler: Any) -> Any:
        model = request_context.model
        call = start_call(lambda: framework_model_step(model.model_name, model.system))
        if call:
            call = models.ModelCall(call.live, request_context)
        return await await_call(call, handler, (request_context,), {})

    async def wrap_tool_execute(
        self, ctx: Any, *, call: Any, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        async def execute(*_: Any) -> Any:
            return await handler(args)

        return await _tools.run_async(execute, None, (ctx, call, tool_def), {})


def _describe_tool(ctx: Any, call: Any, definition: Any) -> ToolUse:
    return ToolUse(
        call.tool_name,
        call.args_as_dict(),
        definition.description,
        definition.parameters_json_schema,
        function=_function(ctx.tool_manager.tools.get(call.tool_name)),
        call_id=call.tool_call_id,
    )


def _function(tool: Any) -> object:
    """Finds the application's own function, beneath the toolsets that were combined."""
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    return getattr(schema, "function", None)


def _read_tool_result(step: Step, result: Any) -> None:
    record_output(step, result.return_value if isinstance(result, ToolReturn) else result)


_tools = ToolTracer(_describe_tool, _read_tool_result)


def _agent_step(ctx: Any) -> Step:
    step = Step(StepKind.AGENT, ctx.agent.name or "agent")
    if isinstance(ctx.prompt, str):
        record_input(step, ctx.prompt)
    return step


def _read_output(step: Step, result: Any) -> None:
    if isinstance(result.output, DeferredToolRequests):
        step.interruption = "paused"
    else:
        record_output(step, result.output)
