"""The messages of Bedrock's Converse API, whose blocks name their type by a key."""

from agentotel.formats.fields import Json, pick, pick_objects
from agentotel.formats.messages import blocks
from agentotel.model import jsontext
from agentotel.model.messages import Message

_MEDIA = {"image", "document", "video"}


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


def read_reply(content: list[Json]) -> Message:
    """Reads a model's reply, leaving out the results of the tools that Bedrock ran for it."""
    pieces = blocks.read_pieces(content, read_block)
    return blocks.join("assistant", [piece for piece in pieces if piece.role != "tool"])


def read_block(block: Json) -> Message | None:
    if call := pick(dict, block, "toolUse"):
        if call.get("type") == "server_tool_use":
            return blocks.note("server_tool_use")
        return blocks.read_call(call)
    if result := pick(dict, block, "toolResult"):
        return _read_result(result)
    if guarded := pick(str, block, "guardContent", "text", "text"):
        return Message("", guarded)
    if cited := pick_objects(block, "citationsContent", "content"):
        return blocks.join("", blocks.read_pieces(cited, read_block), "")
    if "reasoningContent" in block:
        return blocks.read_thought(pick(dict, block, "reasoningContent", "reasoningText") or {})
    return blocks.NOTHING if block.keys() == {"cachePoint"} else None


def _read_result(result: Json) -> Message:
    content = pick_objects(result, "content")
    if not any(_MEDIA & block.keys() for block in content):
        return blocks.read_result(result)
    held = blocks.join("", blocks.read_pieces(content, _read_data))
    call_id = pick(str, result, "toolUseId") or ""
    failed = result.get("status") == "error"
    return blocks.tool_result(call_id, held.text, held.media, content, failed)


def _read_data(block: Json) -> Message | None:
    if "json" in block:
        return Message("", jsontext.as_text(block["json"]))
    return None
