"""LangChain's messages, whose content is in its own form or in any provider's.

A message is given as its fields: `vars()` of the object, or what `unwrap` returns.
"""

from typing import Any

from agentotel.formats.fields import Json, pick
from agentotel.formats.messages import blocks, mixed, openai_chat
from agentotel.model.messages import Message

FIELDS = (
    *("type", "role", "content", "tool_call_id", "status", "additional_kwargs"),
    *("tool_calls", "invalid_tool_calls", "function_call"),
)
"""All that `read` looks at."""
# These blocks repeat what is in `tool_calls`.
_REPEATED = (
    *("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "input_json_delta"),
    *("function_call", "custom_tool_call"),
)


def unwrap(message: Json) -> Json:
    """Returns a message's own fields, out of either of LangChain's serialisations."""
    inner = message.get("kwargs" if "lc" in message else "data")
    if not isinstance(inner, dict) or "content" not in inner:
        return message
    if "type" in inner:
        return inner
    match message:
        case {"lc": _, "id": [*_, str(class_name)]}:  # As LangChain.js writes it.
            return inner | {"type": class_name.removesuffix("Chunk").removesuffix("Message")}
    return inner | {"type": message.get("type")}


def is_message(fields: Json) -> bool:
    return {"additional_kwargs", "type"} <= fields.keys() and fields.get("content") is not None


def read(message: Json) -> list[Message]:
    role = blocks.role_of(message.get("role") or message.get("type"))
    content = message.get("content")
    if role == "tool":
        text, media = read_result(content)
        call_id = str(message.get("tool_call_id", ""))
        return [Message(role, text, (), call_id, message.get("status") == "error", media=media)]
    if isinstance(content, str):
        text, media, reasoning = content, (), ""
    else:
        own = blocks.join(role, blocks.read_pieces(content, read_block))
        text, media, reasoning = own.text, own.media, own.reasoning
    listed = message.get("tool_calls") or message.get("invalid_tool_calls")
    calls = mixed.listed_calls(message) if listed else ()
    if extras := pick(dict, message.get("additional_kwargs")):
        text = text or pick(str, extras, "refusal") or ""
        calls = calls or mixed.listed_calls(extras)
        reasoning = reasoning or pick(str, extras, "reasoning_content") or ""
        if extras.get("audio"):
            media = (*media, "audio")
    return [Message(role, text, calls, media=media, reasoning=reasoning)]


def read_block(block: Json) -> Message | None:
    if block.get("type") in _REPEATED:
        return blocks.NOTHING
    piece = mixed.read_block(block)
    if piece and piece.tool_calls:
        return blocks.note(blocks.describe(block))  # A hosted tool's work.
    return piece


def read_result(content: Any) -> tuple[str, tuple[str, ...]]:
    """Returns a tool's text and media. A list is read as data, unless it holds texts or blocks."""
    if isinstance(content, str):
        return content, ()
    if isinstance(content, list) and content and all(isinstance(item, str) for item in content):
        return "\n".join(content), ()
    return openai_chat.read_content(content)
