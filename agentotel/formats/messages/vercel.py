"""The Vercel AI SDK's messages."""

from agentotel.formats.fields import Json, pick, pick_objects
from agentotel.formats.messages import blocks
from agentotel.model.messages import Message


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


def read_block(block: Json) -> Message | None:
    match block:
        case {"type": "tool-call"}:
            return blocks.read_call(block)
        case {"type": "tool-result", "output": {"type": kind, "value": value}}:
            failed = str(kind).startswith("error")
            return blocks.read_result(block | {"output": value, "is_error": failed})
        case {"type": "tool-result"}:
            return blocks.read_result(block)
    return None


def is_ui_message(message: Json) -> bool:
    """Whether it is a message of `useChat`, which holds all the steps of a turn."""
    parts = pick_objects(message, "parts")
    has_steps = any(_invocation(part) or part.get("type") == "step-start" for part in parts)
    return has_steps or bool(message.get("toolInvocations"))


def read_ui_message(message: Json) -> list[Message]:
    """Returns a reply for each step, each followed by the results of its calls."""
    parts = pick_objects(message, "parts")
    if not any(map(_invocation, parts)):
        listed = [{"toolInvocation": call} for call in pick_objects(message, "toolInvocations")]
        parts = listed + (parts or [{"type": "text", "text": message.get("content") or ""}])
    steps: list[list[Message]] = [[]]
    for part in parts:
        kind = str(part.get("type"))
        invocation = _invocation(part)
        has_results = any(piece.role == "tool" for piece in steps[-1])
        if kind == "step-start" or (has_results and not invocation):
            steps.append([])
        if invocation:
            steps[-1] += _read_invocation(invocation)
        elif not kind.startswith(("step-", "source", "data-")):
            steps[-1] += blocks.read_pieces(part, read_block)
    messages = []
    for pieces in steps:
        reply = blocks.join("assistant", [piece for piece in pieces if piece.role != "tool"])
        if reply.text or reply.tool_calls or reply.media:
            messages += [reply, *(piece for piece in pieces if piece.role == "tool")]
    return messages


def _invocation(part: Json) -> Json | None:
    """Version 4 nests a call in its part, and later versions name the part after the tool."""
    if "state" in part and "toolCallId" in part:
        return {"toolName": str(part.get("type")).removeprefix("tool-")} | part
    return pick(dict, part, "toolInvocation")


def _read_invocation(invocation: Json) -> list[Message]:
    call = blocks.read_call(invocation)
    state = invocation.get("state")
    if state in ("output-error", "output-denied"):
        failure = {"result": invocation.get("errorText") or state, "is_error": True}
        return [call, blocks.read_result(invocation | failure)]
    if "result" in invocation or state == "output-available":
        return [call, blocks.read_result(invocation)]
    return [call]
