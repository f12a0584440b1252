"""LangChain's messages, whose content is in its own form or in any provider's."""

from typing import Any

from agentotel.integration import Json, Message, ToolCall, pick, pick_objects, read_chat_content

_ROLES = {"human": "user", "ai": "assistant", "function": "tool", "developer": "system"}
_THOUGHTS = ("thinking", "reasoning", "reasoning_content", "redacted_thinking")
# Calls are in `tool_calls` as well, and a cache point says nothing.
_REPEATED = (
    *("tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call", "input_json_delta"),
    *("function_call", "custom_tool_call", "cachePoint"),
)


def role_of(message: Any) -> str:
    role = getattr(message, "role", None) if message.type.lower().startswith("chat") else None
    role = (role or message.type).lower().removesuffix("messagechunk")
    return _ROLES.get(role, role)


def read_message(message: Any) -> Message:
    role = role_of(message)
    if role == "tool":
        text, media = read_result(message.content)
        call_id = str(getattr(message, "tool_call_id", ""))
        failed = getattr(message, "status", None) == "error"
        return Message(role, text, call_id=call_id, failed=failed, media=media)
    text, media, thoughts = _read_blocks(message.content)
    extras = message.additional_kwargs
    calls = [*getattr(message, "tool_calls", ()), *getattr(message, "invalid_tool_calls", ())]
    requests = [ToolCall.of(call.get("id"), call.get("name"), call.get("args")) for call in calls]
    if legacy := pick(dict, extras, "function_call") if not requests else None:
        requests.append(ToolCall.of(None, legacy.get("name"), legacy.get("arguments")))
    return Message(
        role,
        text or pick(str, extras, "refusal") or "",
        tuple(requests),
        media=(*media, "audio") if extras.get("audio") else media,
        reasoning=thoughts or pick(str, extras, "reasoning_content") or "",
    )


def read_result(content: Any) -> tuple[str, tuple[str, ...]]:
    """A tool's list of blocks is read as blocks, and any other list as data."""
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
        elif kind not in _REPEATED:
            text, notes = read_chat_content([block])
            if notes or "text" in block or "refusal" in block:
                texts.append(text if notes else block.get("text") or block.get("refusal") or "")
                media += notes
            else:
                media.append(str(kind))  # Such as the work of a hosted tool.
    return "\n".join(filter(None, texts)), tuple(media), "\n".join(filter(None, thoughts))


def _thought(block: Json, kind: str) -> str:
    summary = "\n".join(pick(str, part, "text") or "" for part in pick_objects(block, "summary"))
    return pick(str, block, kind) or pick(str, block, kind, "text") or summary
