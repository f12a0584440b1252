"""The messages of Bedrock's Converse API, whose blocks name their type by a key."""

from agentotel.formats.fields import Json, pick
from agentotel.formats.messages import blocks
from agentotel.model.messages import Message


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


def read_block(block: Json) -> Message | None:
    if call := pick(dict, block, "toolUse"):
        return blocks.read_call(call)
    if result := pick(dict, block, "toolResult"):
        return blocks.read_result(result)
    if "reasoningContent" in block:
        return blocks.read_thought(pick(dict, block, "reasoningContent", "reasoningText") or {})
    return blocks.NOTHING if block.keys() == {"cachePoint"} else None
