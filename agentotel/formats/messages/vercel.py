"""The Vercel AI SDK's messages."""

from agentotel.formats.fields import Json
from agentotel.formats.messages import blocks
from agentotel.model.messages import Message


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


def read_block(block: Json) -> Message | None:
    match block:
        case {"type": "tool-call"}:
            return blocks.read_call(block)
        case {"type": "tool-result", "output": {"type": kind, "value": value}}:
            failed = str(kind).startswith("error")
            return blocks.read_result(block | {"output": value, "is_error": failed})
        case {"type": "tool-result"}:
            return blocks.read_result(block)
    return None
