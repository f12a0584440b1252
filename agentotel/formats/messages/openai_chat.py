"""Messages in OpenAI's chat format, which transcripts and many libraries use."""

from typing import Any

from agentotel.formats.messages.parts import role_of
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolCall


def read_message(message: dict[str, Any]) -> Message:
    role = role_of(message.get("role"))
    text, media = read_content(message.get("content"))
    if role == "tool":
        # The older function-calling form has a name and no id.
        call_id = str(message.get("tool_call_id") or "")
        failed = message.get("error") is True or message.get("is_error") is True
        return Message(role, text, call_id=call_id, failed=failed, media=media)
    calls = [_call(call) for call in message.get("tool_calls") or ()]
    if message.get("function_call"):
        calls.append(_call(message["function_call"]))
    text = text or str(message.get("refusal") or "")
    return Message(role, text, tuple(calls), name=str(message.get("name") or ""), media=media)


def _call(call: dict[str, Any]) -> ToolCall:
    if custom := call.get("custom"):
        return ToolCall.of(call.get("id"), custom.get("name"), {"input": custom.get("input")})
    function = call.get("function") or call
    return ToolCall.of(call.get("id"), function.get("name"), function.get("arguments"))


def read_content(content: Any) -> tuple[str, tuple[str, ...]]:
    """The text of a string or of a list of typed parts, and a note for each other part."""
    if content is None:
        return "", ()
    if not isinstance(content, list) or not all(map(_is_part, content)):
        return jsontext.as_text(content), ()
    texts, media = [], []
    for part in content:
        text = part.get("text", part.get("refusal"))
        if isinstance(text, str):
            texts.append(text)
        else:
            media.append(_describe(part))
    return "\n".join(texts), tuple(media)


def _is_part(item: Any) -> bool:
    kind = item.get("type") if isinstance(item, dict) else None
    return isinstance(kind, str) and kind.endswith(
        ("text", "refusal", "image", "image_url", "audio", "file", "document", "screenshot")
    )


def _describe(part: dict[str, Any]) -> str:
    inner = [item for value in part.values() if isinstance(value, dict) for item in value.values()]
    data = max((v for v in (*part.values(), *inner) if isinstance(v, str)), key=len)
    if data.startswith("data:"):
        header = data[:100].partition(",")[0]
        size = (len(data) - len(header) - 1) * 3 // 4
        return f"{header.removeprefix('data:').partition(';')[0]}, {size} bytes"
    return str(part["type"])
