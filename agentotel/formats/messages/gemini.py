"""Gemini's contents, whose parts name their type by a key, in either letter case."""

from agentotel.formats.fields import Json, first, pick
from agentotel.formats.messages import blocks
from agentotel.model.messages import Message


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


def read_block(block: Json) -> Message | None:
    if block.get("thought"):
        return blocks.read_thought(block)
    if call := pick(dict, first(block, "function_call", "functionCall")):
        return blocks.read_call(call)
    if result := pick(dict, first(block, "function_response", "functionResponse")):
        return blocks.read_result(result)
    return None
