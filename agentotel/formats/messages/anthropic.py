"""The messages of Anthropic's Messages API."""

from typing import Any

from agentotel.formats.fields import Json, pick, pick_objects
from agentotel.formats.messages import blocks
from agentotel.model.messages import Message

TOOL_CHANGES = ("tool_addition", "tool_removal")
_WITHOUT_FACTS = ("tool_reference", "fallback", *TOOL_CHANGES)


def read(message: Json) -> list[Message]:
    role = pick(str, message, "role") or "user"
    if isinstance(text := message.get("content"), str) and text:
        return [Message(role, text)]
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
    """Reads a system prompt, or what a tool's result holds."""
    return blocks.join("", blocks.read_pieces(content, _read_document))


def read_block(block: Json) -> Message | None:
    kind = block.get("type")
    if kind == "tool_use":
        return blocks.read_call(block)
    if kind == "tool_result":
        return read_result(block)
    return None if kind == "text" else _read_document(block)


def read_result(block: Json) -> Message:
    content = block.get("content")
    if isinstance(content, str) or not any("type" in inner for inner in pick_objects(content)):
        return blocks.read_result(block)
    held = read_content(content)
    call_id = pick(str, block, "tool_use_id") or ""
    return blocks.tool_result(
        call_id, held.text, held.media, content, block.get("is_error") is True
    )


def _read_document(block: Json) -> Message | None:
    if block.get("type") == "search_result":
        body = block.get("content")
    elif pick(str, block, "source", "type") == "text":
        body = pick(str, block, "source", "data")
    else:
        body = pick(object, block, "source", "content")
    if body is None:
        return _read_media(block)
    labels = [block.get("title"), pick(str, block, "source"), block.get("context")]
    pieces = blocks.read_pieces(labels, _read_media) + blocks.read_pieces(body, _read_media)
    return blocks.join("", pieces)


def _read_media(block: Json) -> Message | None:
    if data := pick(str, block, "source", "data"):
        media_type = pick(str, block, "source", "media_type") or block.get("type")
        return blocks.note(f"{media_type}, {len(data) * 3 // 4} bytes")
    return blocks.NOTHING if block.get("type") in _WITHOUT_FACTS else None
