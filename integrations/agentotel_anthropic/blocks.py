"""Anthropic's content blocks, as messages."""

from typing import Any

from agentotel.integration import (
    Json,
    Message,
    ToolCall,
    pick,
    pick_objects,
    read_once,
    tool_result,
)

TOOL_CHANGES = {"tool_addition", "tool_removal"}
_WITHOUT_FACTS = {"thinking", "redacted_thinking", "tool_reference", "fallback", *TOOL_CHANGES}


def blocks_of(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [content] if isinstance(content, dict) else pick_objects(content)


@read_once
def read_message(message: Json) -> list[Message]:
    """Each tool result in a user's message becomes a message of its own."""
    role, blocks = pick(str, message, "role") or "user", blocks_of(message.get("content"))
    if role == "assistant":
        return [read_reply(blocks)]
    messages = [read_result(block) for block in blocks if block.get("type") == "tool_result"]
    text, media = read_content([block for block in blocks if block.get("type") != "tool_result"])
    return [*messages, Message(role, text, media=media)] if text or media else messages


def read_result(block: Json) -> Message:
    content, call_id = block.get("content"), pick(str, block, "tool_use_id") or ""
    text, media = read_content(blocks_of(content))
    return tool_result(call_id, text, media, content, failed=block.get("is_error") is True)


def read_reply(blocks: list[Json]) -> Message:
    """Its media are the work of server tools, and summaries that replace the history."""
    calls = tuple(
        ToolCall.of(block.get("id"), block.get("name"), block.get("input"))
        for block in blocks
        if block.get("type") == "tool_use"
    )
    # Citations cut a reply into blocks in the middle of its sentences.
    separator = "" if any(block.get("citations") for block in blocks) else "\n"
    text, media = read_content([b for b in blocks if b.get("type") != "tool_use"], separator)
    reasoning = "\n".join(filter(None, (pick(str, block, "thinking") for block in blocks)))
    return Message("assistant", text, calls, media=media, reasoning=reasoning)


def read_content(blocks: list[Json], separator: str = "\n") -> tuple[str, tuple[str, ...]]:
    """The text, and a note for each block that tells the model something that we cannot read."""
    texts: list[str | None] = []
    media: list[str] = []
    for block in blocks:
        kind = pick(str, block, "type") or "text"
        if kind == "text":
            texts.append(pick(str, block, "text"))
        elif (body := _readable_body(block)) is not None:
            text, inner_media = read_content(blocks_of(body))
            texts += [*(pick(str, block, key) for key in ("title", "source", "context")), text]
            media += inner_media
        elif data := pick(str, block, "source", "data"):
            media_type = pick(str, block, "source", "media_type") or kind
            media.append(f"{media_type}, {len(data) * 3 // 4} bytes")
        elif kind not in _WITHOUT_FACTS:
            media.append(kind)
    return separator.join(filter(None, texts)), tuple(media)


def _readable_body(block: Json) -> object:
    if block.get("type") == "search_result":
        return block.get("content")
    is_text = pick(str, block, "source", "type") == "text"
    return pick(object, block, "source", "data" if is_text else "content")
