"""The messages of Anthropic's Messages API."""

from typing import Any

from agentotel.formats.fields import Json, pick, pick_objects
from agentotel.formats.messages import blocks
from agentotel.model.messages import Message

TOOL_CHANGES = ("tool_addition", "tool_removal")
_WITHOUT_FACTS = ("tool_reference", "fallback", *TOOL_CHANGES)


def read(message: Json) -> list[Message]:
    role = pick(str, message, "role") or "user"
    if role == "assistant":
        return [read_reply(message.get("content"))]
    pieces = blocks.read_pieces(message.get("content"), read_block)
    results = [piece for piece in pieces if piece.role == "tool"]
    own = blocks.join(role, [piece for piece in pieces if piece.role != "tool"])
    return [*results, own] if own.text or own.media else results


def read_reply(content: Any) -> Message:
    """A reply's media are the work of server tools, and summaries that replace the history."""
    # Citations cut a reply into blocks in the middle of its sentences.
    separator = "" if any(block.get("citations") for block in pick_objects(content)) else "\n"
    return blocks.join("assistant", blocks.read_pieces(content, read_block), separator)


def read_content(content: Any) -> Message:
    """Reads a system prompt, or what a document or a tool's result holds."""
    return blocks.join("", blocks.read_pieces(content, read_block))


def read_block(block: Json) -> Message | None:
    kind = block.get("type")
    if kind == "text":
        return None
    if kind == "tool_use":
        return blocks.read_call(block)
    if kind == "tool_result":
        return read_result(block)
    if (body := _readable_body(block)) is not None:
        labels = [pick(str, block, key) for key in ("title", "source", "context")]
        return blocks.join("", [read_content(labels), read_content(body)])
    if data := pick(str, block, "source", "data"):
        media_type = pick(str, block, "source", "media_type") or kind
        return blocks.note(f"{media_type}, {len(data) * 3 // 4} bytes")
    return blocks.NOTHING if kind in _WITHOUT_FACTS else None


def read_result(block: Json) -> Message:
    result = blocks.read_result(block)
    content = block.get("content")
    if not any("type" in inner for inner in pick_objects(content)):
        return result
    held = read_content(content)
    return blocks.tool_result(result.call_id, held.text, held.media, content, result.failed)


def _readable_body(block: Json) -> object:
    if block.get("type") == "search_result":
        return block.get("content")
    is_text = pick(str, block, "source", "type") == "text"
    return pick(object, block, "source", "data" if is_text else "content")
