"""Messages in OpenAI's chat format, which transcripts and many libraries use."""

from typing import Any

from agentotel.formats.fields import Json, pick
from agentotel.formats.messages import blocks
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolCall


def read(message: Json) -> list[Message]:
    return [read_message(message)]


def read_message(message: Json) -> Message:
    """Reads one message. In this format it never holds more than one tool result."""
    role = blocks.role_of(message.get("role"))
    content = message.get("content")
    reasoning = ""
    if role == "assistant" and isinstance(content, list):
        content, reasoning = _split_thoughts(content)
    text, media = read_content(content)
    if role == "tool":
        # The older function-calling form has a name and no id.
        call_id = str(message.get("tool_call_id") or "")
        failed = message.get("error") is True or message.get("is_error") is True
        return Message(role, text, call_id=call_id, failed=failed, media=media)
    calls = [_call(call) for call in message.get("tool_calls") or ()]
    if message.get("function_call"):
        calls.append(_call(message["function_call"]))
    text = text or str(message.get("refusal") or "")
    name = str(message.get("name") or "")
    return Message(role, text, tuple(calls), name=name, media=media, reasoning=reasoning)


def _split_thoughts(parts: list[Any]) -> tuple[list[Any], str]:
    """Returns the other parts, and the thinking that some compatible servers put among them."""
    others = []
    thoughts = []
    for part in parts:
        if pick(str, part, "type") in blocks.THOUGHTS:
            thoughts.append(blocks.read_thought(part).reasoning)
        else:
            others.append(part)
    return others, "".join(thoughts)


def _call(call: Json) -> ToolCall:
    if custom := call.get("custom"):
        return ToolCall.of(call.get("id"), custom.get("name"), {"input": custom.get("input")})
    function = call.get("function") or call
    arguments = function.get("arguments")
    if arguments is None:
        return blocks.tool_call(call)  # Other libraries list calls here with their own field names.
    return ToolCall.of(call.get("id"), function.get("name"), arguments)


def read_content(content: Any) -> tuple[str, tuple[str, ...]]:
    """The text of a string or of a list of typed parts, and a note for each other part."""
    if content is None:
        return "", ()
    if not isinstance(content, list) or not all(map(_is_part, content)):
        return jsontext.as_text(content), ()
    texts = []
    media = []
    for part in content:
        text = part.get("text", part.get("refusal"))
        if isinstance(text, str):
            texts.append(text)
        else:
            media.append(blocks.describe(part))
    return "\n".join(texts), tuple(media)


def _is_part(item: Any) -> bool:
    kind = item.get("type") if isinstance(item, dict) else None
    return isinstance(kind, str) and kind.endswith(
        ("text", "refusal", "image", "image_url", "audio", "file", "document", "screenshot")
    )
