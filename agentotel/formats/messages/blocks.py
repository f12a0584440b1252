"""What the message formats share. Each content block is read as a piece, which is a `Message`."""

import zlib
from collections.abc import Callable
from typing import Any

from agentotel.formats.fields import Json, first, pick, pick_objects
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolCall

BlockReader = Callable[[Json], Message | None]
WITHHELD = "withheld"
"""The note for content that the emitter left out."""
NOTHING = Message("")
THOUGHTS = ("reasoning", "reasoning_content", "thinking", "redacted_thinking")
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALL_IDS = ("call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_ROLES = {
    "developer": "system",
    "human": "user",
    "model": "assistant",
    "ai": "assistant",
    "function": "tool",
}


def role_of(spelling: Any) -> str:
    """Returns our name for a role, or for the type of a LangChain message."""
    role = str(spelling).strip().lower().removesuffix("messagechunk")
    return _ROLES.get(role, role)


def read_message(message: Json, read_block: BlockReader) -> list[Message]:
    """Reads a message that is no more than a role and its blocks."""
    pieces = read_pieces(first(message, "parts", "content"), read_block)
    return split(role_of(message.get("role")), pieces, str(message.get("name") or ""))


def read_pieces(content: Any, read_block: BlockReader) -> list[Message]:
    """Reads a text, a block or a list of either."""
    if not isinstance(content, (list, tuple)):
        content = [content] if content else []
    pieces = []
    for block in content:
        if isinstance(block, dict):
            pieces.append(read_block(block) or _read_common(block))
        else:
            pieces.append(Message("", jsontext.as_text(block or "")))
    return pieces


def join(role: str, pieces: list[Message], separator: str = "\n", name: str = "") -> Message:
    """Makes one message of the pieces."""
    texts = []
    thoughts = []
    calls: list[ToolCall] = []
    media: list[str] = []
    for piece in pieces:
        if piece.text:
            texts.append(piece.text)
        if piece.reasoning:
            thoughts.append(piece.reasoning)
        calls += piece.tool_calls
        media += piece.media
    text = separator.join(texts)
    return Message(role, text, tuple(calls), "", False, name, tuple(media), "\n".join(thoughts))


def split(role: str, pieces: list[Message], name: str = "") -> list[Message]:
    """Makes a message of each tool result, whichever role carried it, and one of the rest."""
    results: list[Message] = []
    others: list[Message] = []
    for piece in pieces:
        (results if piece.role == "tool" else others).append(piece)
    if results and not others and name == results[-1].name:
        return results
    own = join(role, others, name=name)
    if results and not own.text and not own.tool_calls:
        results[-1] = results[-1]._replace(media=results[-1].media + own.media, name=name)
        return results
    return [*results, own]


def _read_common(block: Json) -> Message:
    """Whatever is neither text nor thought tells the model something that we cannot read."""
    kind = block.get("type")
    if kind in THOUGHTS:
        return read_thought(block)
    if kind in _TEXTS or isinstance(block.get("text"), str):
        text = first(block, "content", "text", "refusal")
        return note(WITHHELD) if text is None else Message("", jsontext.as_text(text))
    return note(describe(block))


def note(description: str) -> Message:
    """Returns a piece that stands for content which is not text."""
    return Message("", media=(description,))


def describe(block: Json) -> str:
    """Returns the type of a block that is not text, and its size if it holds a data URL."""
    inner = [item for value in block.values() if isinstance(value, dict) for item in value.values()]
    data = max((v for v in (*block.values(), *inner) if isinstance(v, str)), key=len, default="")
    if data.startswith("data:"):
        header = data[:100].partition(",")[0]
        size = (len(data) - len(header) - 1) * 3 // 4
        return f"{header.removeprefix('data:').partition(';')[0]}, {size} bytes"
    return str(block.get("mime_type") or block.get("type") or next(iter(block), ""))


def read_thought(block: Json) -> Message:
    """Reads a model's reasoning, which is a text, an object with one, or a list of those."""
    thought = next(filter(None, map(block.get, ("content", "text", *THOUGHTS, "summary"))), "")
    if not isinstance(thought, str):
        sections = pick_objects(thought) or [thought]
        thought = "\n".join(pick(str, section, "text") or "" for section in sections)
    return Message("", reasoning=thought)


def read_call(call: Json) -> Message:
    return Message("", "", (tool_call(call),))


def tool_call(call: Json) -> ToolCall:
    """Reads a request for a tool, whose fields differ between formats only in their names."""
    inner = call.get("function") or call.get("custom")
    fields = inner if isinstance(inner, dict) else call
    arguments = first(fields, "arguments", "args", "input")
    if call.get("custom"):
        arguments = {"input": arguments}
    name = first(fields, "name", "toolName")
    namespace = pick(str, call["namespace"]) if "namespace" in call else None
    return ToolCall.of(first(call, *_CALL_IDS), name, arguments, namespace or "")


def read_result(result: Json) -> Message:
    """Reads a tool's result that is text or data."""
    text = result_text(first(result, "response", "result", "output", "content"))
    failed = result.get("is_error") is True or result.get("status") == "error"
    return Message("tool", text, call_id=str(first(result, *_CALL_IDS) or ""), failed=failed)


def result_text(value: Any) -> str:
    """Returns what a tool returned, out of the text blocks that may wrap it."""
    if isinstance(value, list) and value and all(map(_is_text_block, value)):
        return "\n".join(jsontext.as_text(first(b, "text", "content", "json")) for b in value)
    return "" if value is None else jsontext.as_text(value)


def _is_text_block(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "type" in item:
        return item["type"] in _TEXTS and ("text" in item or "content" in item)
    return len(item) == 1 and ("text" in item or "json" in item)


def tool_result(call_id: str, text: str, media: tuple[str, ...], raw: Any, failed: bool) -> Message:
    """A tool's result, of which `text` and `media` were read from `raw`."""
    if media and not text:
        # Otherwise every screenshot would be the same result, and taking three would be a loop.
        text = f"[media {zlib.crc32(ascii(raw).encode())}]"
    return Message("tool", text, call_id=call_id, failed=failed, media=media)
