"""LangChain's messages, whose content is in its own form or in any provider's."""

from typing import Any

from agentotel.integration import Json, Message, ToolCall, pick, pick_objects, read_chat_content

_ROLES = {
    "human": "user",
    "ai": "assistant",
    "tool": "tool",
    "function": "tool",
    "developer": "system",
}
_THOUGHTS = ("thinking", "reasoning", "reasoning_content", "redacted_thinking")
# Calls are in `tool_calls` as well, and a cache point says nothing.
_REPEATED = (
    *("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "input_json_delta"),
    *("function_call", "custom_tool_call", "cachePoint"),
)


def role_of(message: Any) -> str:
    if role := _ROLES.get(message.type):
        return role
    role = str(vars(message).get("role") or message.type).lower().removesuffix("messagechunk")
    return _ROLES.get(role, role)


def read_message(message: Any) -> Message:
    # Every call repeats the history, and asking pydantic for a field that is missing is slow.
    role, fields = role_of(message), vars(message)
    if role == "tool":
        text, media = read_result(message.content)
        failed = fields.get("status") == "error"
        return Message(role, text, (), str(fields.get("tool_call_id", "")), failed, media=media)
    text, media, thoughts = _read_blocks(message.content)
    calls = [*fields.get("tool_calls", ()), *fields.get("invalid_tool_calls", ())]
    requests = [ToolCall.of(call.get("id"), call.get("name"), call.get("args")) for call in calls]
    if extras := message.additional_kwargs:
        if not requests and (legacy := pick(dict, extras, "function_call")):
            requests.append(ToolCall.of(None, legacy.get("name"), legacy.get("arguments")))
        text = text or pick(str, extras, "refusal") or ""
        thoughts = thoughts or pick(str, extras, "reasoning_content") or ""
        media = (*media, "audio") if extras.get("audio") else media
    return Message(role, text, tuple(requests), media=media, reasoning=thoughts)


def read_result(content: Any) -> tuple[str, tuple[str, ...]]:
    """A tool's list of blocks is read as blocks, and any other list as data."""
    if isinstance(content, str):
        return content, ()
    if isinstance(content, list) and content and all(isinstance(item, str) for item in content):
        return "\n".join(content), ()
    return read_chat_content(content)


def _read_blocks(content: Any) -> tuple[str, tuple[str, ...], str]:
    if isinstance(content, str):
        return content, (), ""
    texts, thoughts = [], []
    media: list[str] = []
    for block in content:
        if isinstance(block, str):
            texts.append(block)
            continue
        kind = block.get("type") or next(iter(block), "")
        if kind in _THOUGHTS:
            thoughts.append(_thought(block, kind))
        elif isinstance(text := block.get("text", block.get("refusal")), str):
            texts.append(text)
        elif kind not in _REPEATED:
            media += read_chat_content([block])[1] or [str(kind)]  # Or a hosted tool's work.
    return "\n".join(filter(None, texts)), tuple(media), "\n".join(filter(None, thoughts))


def _thought(block: Json, kind: str) -> str:
    summary = "\n".join(pick(str, part, "text") or "" for part in pick_objects(block, "summary"))
    return pick(str, block, kind) or pick(str, block, kind, "text") or summary
