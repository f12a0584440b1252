"""Messages in an unknown format. Emitters export any provider's, and often mix several."""

from agentotel.formats.fields import Json, first, objects
from agentotel.formats.messages import (
    anthropic,
    bedrock,
    blocks,
    gemini,
    openai_responses,
    parts,
    vercel,
)
from agentotel.model.messages import Message, ToolCall

_FORMATS = (parts, openai_responses, anthropic, vercel, gemini, bedrock)
_BLOCK_READERS: list[blocks.BlockReader] = [known.read_block for known in _FORMATS]


def read(message: Json) -> list[Message]:
    kind = str(message.get("type"))
    is_item = kind in blocks.THOUGHTS or kind.endswith(("_call", "_output"))
    if is_item and "role" not in message:  # The Responses API has items beside its messages.
        role = "user" if kind.endswith("_output") else "assistant"
        return blocks.split(role, blocks.read_pieces(message, read_block))
    role = blocks.role_of(message.get("role") or kind)
    content = first(message, "parts", "content")
    pieces = blocks.read_pieces(content, read_block)
    if role == "tool" and all(piece.role != "tool" for piece in pieces):
        result = {"content": content} if "parts" in message else message
        return [blocks.read_result(result | {"call_id": first(message, "tool_call_id", "id")})]
    if calls := listed_calls(message):
        # LangChain repeats Anthropic's calls in the content.
        pieces = [piece for piece in pieces if not piece.tool_calls]
        pieces.append(Message("", tool_calls=calls))
    pieces = pieces or blocks.read_pieces(message.get("refusal"), read_block)
    if content is None and role in ("user", "system"):
        pieces.append(blocks.note(blocks.WITHHELD))
    return blocks.split(role, pieces, str(message.get("name") or ""))


def read_block(block: Json) -> Message | None:
    kind = block.get("type")
    if kind == "text":
        return None
    if kind in ("invalid_tool_call", "function"):
        return blocks.read_call(block)
    for read_known in _BLOCK_READERS:
        if piece := read_known(block):
            return piece
    return None


def is_result(block: Json) -> bool:
    piece = read_block(block)
    return piece is not None and piece.role == "tool"


def listed_calls(message: Json) -> tuple[ToolCall, ...]:
    """Reads the calls that OpenAI's chat format and LangChain list beside the content."""
    calls: list[Json] = []
    for key in ("tool_calls", "invalid_tool_calls"):
        if listed := message.get(key):
            calls += objects(listed) or ()
    if (call := message.get("function_call")) and isinstance(call, dict):
        calls.append(call)
    return tuple(map(blocks.tool_call, calls))
