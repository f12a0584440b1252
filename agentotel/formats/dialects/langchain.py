"""LangChain's own objects, which every emitter for it exports in one serialisation or another."""

from typing import Any

from agentotel.formats.dialects import payloads
from agentotel.formats.fields import first
from agentotel.formats.messages.blocks import result_text
from agentotel.formats.messages.langchain import unwrap
from agentotel.formats.messages.parts import finish_reason
from agentotel.model.step import Step, StepKind

CHAIN = "chain"
# A node's update has one message. Anything longer is a whole conversation.
_MAX_UPDATE = 16 * 1024


def read_tool(step: Step, arguments: Any, result: Any) -> None:
    """A result may be wrapped in a `ToolMessage`, and a lone argument comes without its name."""
    message = payloads.parsed(result)
    message = unwrap(message) if isinstance(message, dict) else {}
    if "tool_call_id" in message and "content" in message:
        result = result_text(message["content"])
        step.call_id = step.call_id or str(message["tool_call_id"])
        if message.get("status") == "error":
            step.error = "_OTHER"
    payloads.set_call(step, arguments, result)
    if step.input and not step.input.startswith("{"):
        step.input = None


def read_chain(name: str, output: Any) -> Step:
    """No step of the agent's. But a node's output has what its model call's span may lack."""
    step = Step(StepKind.OTHER, name, operation=CHAIN)
    if not isinstance(output, str) or len(output) > _MAX_UPDATE or '"ai"' not in output:
        return step
    match payloads.parsed(output):
        case [{"update": {"messages": [dict() as message]}}] | {"messages": [dict() as message]}:
            read_reply(step, message)
    return step


def read_reply(step: Step, message: dict[str, Any]) -> None:
    message = unwrap(message)
    own = {key: message.get(key) for key in ("type", "content", "tool_calls", "invalid_tool_calls")}
    payloads.set_reply(step, [own])
    if isinstance(about := message.get("response_metadata"), dict):
        payloads.fill(step, about, {"response_id": ("id",)})
        spelling = first(about, "finish_reason", "stop_reason", "stopReason")
        details = about.get("incomplete_details")
        spelling = spelling or (details.get("reason") if isinstance(details, dict) else None)
        step.finish_reason = step.finish_reason or finish_reason(spelling)
