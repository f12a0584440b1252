"""Gemini's contents, whose parts name their type by a key, in either letter case."""

from itertools import groupby

from agentotel.formats.fields import Json, first, pick, pick_objects
from agentotel.formats.messages import blocks
from agentotel.model.cache import read_once
from agentotel.model.messages import Message

_SIGNATURES = {"thought_signature", "thoughtSignature"}


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


_read_once = read_once(read)


def read_history(contents: list[Json]) -> list[Message]:
    """Reads a request's contents. A streamed reply comes back as one content for each chunk."""
    messages = []
    for from_model, group in groupby(contents, lambda content: content.get("role") == "model"):
        if from_model:
            parts = [part for content in group for part in pick_objects(content, "parts")]
            messages.append(_read_earlier_reply(parts))
        else:
            for content in group:
                messages += _read_once(content | {"role": content.get("role") or "user"})
    return messages


def read_reply(parts: list[Json]) -> Message:
    """Reads the parts of one reply, which may be cut in the middle of a word."""
    pieces = blocks.read_pieces(parts, read_block)
    thoughts = "".join([piece.reasoning for piece in pieces])
    return blocks.join("assistant", pieces, "")._replace(reasoning=thoughts)


_read_earlier_reply = read_once(read_reply)


def read_block(block: Json) -> Message | None:
    if block.get("thought"):
        return blocks.read_thought(block)
    if call := pick(dict, first(block, "function_call", "functionCall")):
        return blocks.read_call(call)
    if result := pick(dict, first(block, "function_response", "functionResponse")):
        return read_result(result)
    if block and block.keys() <= _SIGNATURES:
        return blocks.NOTHING
    return None


def read_result(result: Json) -> Message:
    """Reads a function's response. Gemini wants an object, so clients wrap what a tool returned."""
    response = pick(dict, result, "response") or {}
    media = tuple(map(blocks.describe, pick_objects(result, "parts")))
    if response.keys() in ({"result"}, {"output"}):
        result = result | {"response": first(response, "result", "output")}
    message = blocks.read_result(result)
    failed = message.failed or (response.keys() == {"error"} and bool(response["error"]))
    return blocks.tool_result(message.call_id, message.text, media, result, failed)
