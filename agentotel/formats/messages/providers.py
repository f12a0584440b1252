"""Messages as providers and frameworks spell them, which emitters often export as they are.

Each is put in the conventions' `{role, parts}` form, which parts.py reads.
"""

from typing import Any

from agentotel.formats.messages.parts import objects, role_of
from agentotel.model import jsontext

Part = dict[str, Any]
WITHHELD = "withheld"
"""The type of a part whose content the emitter left out."""

_LANGCHAIN_ROLES = {"ai": "assistant", "aimessagechunk": "assistant"}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call", "invalid_tool_call", "function")
_RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
# Bedrock and Gemini name a part's type by its key.
_CALL_KEYS = ("toolUse", "function_call", "functionCall")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")


def first(fields: dict[str, Any], *keys: str) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def unwrap(message: dict[str, Any]) -> dict[str, Any]:
    """A LangChain message's own fields, out of either of its serialisations."""
    inner = message.get("kwargs" if "lc" in message else "data")
    return inner if isinstance(inner, dict) and "content" in inner else message


def as_parts(message: dict[str, Any]) -> dict[str, Any]:
    message = unwrap(message)
    kind = str(message.get("type"))
    role = role_of(message.get("role") or _LANGCHAIN_ROLES.get(kind.lower(), kind))
    if "role" not in message and (kind in _THOUGHTS or kind.endswith(("_call", "_output"))):
        # The Responses API has items, not messages.
        return {
            "role": "user" if kind.endswith("_output") else "assistant",
            "parts": [_part(message)],
        }
    content = first(message, "parts", "content")
    blocks = content if isinstance(content, list) else [content] if content else []
    if role == "tool" and not any(map(_is_result, blocks)):
        result = message if "parts" not in message else {"content": content}
        call_id = first(message, "tool_call_id", "id")
        return {"role": role, "parts": [_result(result) | {"id": call_id}]}
    parts = [_part(block) for block in blocks]
    listed = (objects(message.get("tool_calls")) or []) + (
        objects(message.get("invalid_tool_calls")) or []
    )
    if isinstance(message.get("function_call"), dict):
        listed.append(message["function_call"])
    if listed:
        # LangChain repeats Anthropic's calls in the content.
        parts = [part for part in parts if part["type"] != "tool_call"] + list(map(_call, listed))
    if not parts and message.get("refusal"):
        parts.append(_part(message["refusal"]))
    if content is None and role in ("user", "system"):
        parts.append({"type": WITHHELD})
    return {"role": role, "parts": parts, "name": message.get("name")}


def _is_result(block: Any) -> bool:
    return isinstance(block, dict) and (
        block.get("type") in _RESULTS or any(block.get(key) for key in _RESULT_KEYS)
    )


def _part(block: Any) -> Part:
    if not isinstance(block, dict):
        return {"type": "text", "content": block}
    kind = block.get("type")
    if kind in _CALLS:
        return _call(block)
    if kind in _RESULTS:
        return _result(block)
    if kind in _THOUGHTS or block.get("thought") or "reasoningContent" in block:
        return {"type": "reasoning", "content": first(block, "content", "text", "thinking")}
    if kind in _TEXTS or (kind is None and block.get("text") is not None):
        text = first(block, "content", "text", "refusal")
        return {"type": WITHHELD} if text is None else {"type": "text", "content": text}
    for keys, read in ((_CALL_KEYS, _call), (_RESULT_KEYS, _result)):
        if isinstance(inner := first(block, *keys), dict):
            return read(inner)
    return {"type": str(kind or next(iter(block), "")), "mime_type": block.get("mime_type")}


def _call(call: dict[str, Any]) -> Part:
    inner = first(call, "function", "custom")
    fields = inner if isinstance(inner, dict) else call
    arguments = first(fields, "arguments", "args", "input")
    return {
        "type": "tool_call",
        "id": first(call, "call_id", "toolCallId", "toolUseId", "id"),
        "name": first(fields, "name", "toolName"),
        "arguments": {"input": arguments} if call.get("custom") else arguments,
    }


def _result(result: dict[str, Any]) -> Part:
    value = first(result, "response", "result", "output", "content")
    failed = result.get("is_error") is True or result.get("status") == "error"
    if "toolCallId" in result and isinstance(value, dict) and {"type", "value"} <= value.keys():
        failed, value = str(value["type"]).startswith("error"), value["value"]
    return {
        "type": "tool_call_response",
        "id": first(result, "call_id", "toolCallId", "toolUseId", "tool_use_id", "id"),
        "response": result_text(value),
        "is_error": failed,
    }


def result_text(value: Any) -> str:
    """What a tool returned, out of the content blocks that may wrap it."""
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return "\n".join(jsontext.as_text(first(b, "text", "content", "json")) for b in value)
    return "" if value is None else jsontext.as_text(value)


def _is_block(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "type" in item:
        return item["type"] in _TEXTS and ("text" in item or "content" in item)
    return len(item) == 1 and ("text" in item or "json" in item)
