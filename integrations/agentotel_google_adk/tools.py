"""Tools, and the one among them that hands the conversation to another agent."""

from typing import Any

from agentotel.integration import Step, StepKind, ToolTracer, ToolUse, await_call, start_call
from agentotel_google_adk.models import own_id, plain
from agentotel_google_genai.declarations import read_declaration


async def run(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """This is inside ADK's callbacks, so it sees the tool's real arguments and its exception."""
    handoff = start_call(lambda: _handoff_step(*args, **kwargs))
    if handoff:
        return await await_call(handoff, wrapped, args, kwargs)
    return await _tools.run_async(wrapped, None, args, kwargs)


def _handoff_step(tool: Any, args: Any, tool_context: Any) -> Step | None:
    if tool.name != "transfer_to_agent":
        return None
    target = args.get("agent_name")
    if not tool_context._invocation_context.agent.root_agent.find_agent(target):
        return None  # The model made the name up, so it is content.
    call_id = own_id(tool_context.function_call_id) or ""  # With an id, it answers the request.
    return Step(StepKind.HANDOFF, target, transfer_mode="pass_control", call_id=call_id)


def _describe(tool: Any, args: Any, tool_context: Any) -> ToolUse:
    declaration = tool._get_declaration()
    return ToolUse(
        tool.name,
        args,
        tool.description,
        read_declaration(plain(declaration)).parameters if declaration else None,
        function=getattr(tool, "func", None),
        call_id=own_id(tool_context.function_call_id),
    )


_tools = ToolTracer(_describe, refuse=lambda _, text: {"error": text})
