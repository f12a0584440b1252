"""A conversation as an application saved it, in any provider's or framework's format.

Whatever could hide a call or a reply is refused by name, since the run would look healthy.
"""

import re
from collections.abc import Iterator
from typing import Any

from agentotel.formats.fields import Json, pick_objects
from agentotel.formats.messages import blocks, langchain, mixed, openai_chat, vercel
from agentotel.formats.spans.span import FormatError
from agentotel.model.messages import Message

_ROLES = ("system", "user", "assistant", "tool")
_OPENAI_KEYS = {"role", "content", "name", "tool_calls", "tool_call_id", "function_call", "refusal"}
_CAMEL_CASE = {
    "toolCalls": "tool_calls",
    "toolCallId": "tool_call_id",
    "functionCall": "function_call",
    "isError": "is_error",
}
_CALL_KEYS = {*_OPENAI_KEYS, "invalid_tool_calls", "tool_call_chunks", "toolInvocations", "tools"}
_NAME_KEYS = {"function", "custom", "name", "toolName"}
_ABOUT_CALLS = re.compile(r"tool|function|call", re.IGNORECASE)
# Media, and the work of tools that the provider runs itself. Neither hides the agent's own calls.
_KNOWN_BLOCK = re.compile(
    r"/|image|audio|video|file|document|inline|screenshot|upload|withheld|compaction|reference"
    r"|server_tool|_tool_result|mcp_|search|code_?interpreter|executable|execution",
    re.IGNORECASE,
)


def is_message(value: Any) -> bool:
    """Whether a JSON value is one message, and not a recording."""
    if not isinstance(value, dict) or "messages" in value:
        return False
    fields = langchain.unwrap(value)
    kind = str(fields.get("type"))
    is_item = kind == "reasoning" or kind.endswith(("_call", "_call_output"))
    return "role" in fields or is_item or blocks.role_of(kind) in _ROLES


def read(records: list[Any]) -> list[tuple[int, Message]]:
    """Returns each message with the index of the record that holds it."""
    found: list[tuple[int, Message]] = []
    after_item = False
    for index, record in enumerate(records):
        try:
            messages = list(_read_record(record))
        except FormatError as error:
            raise FormatError(f"message {index} {error}") from None
        except (AttributeError, TypeError):
            raise FormatError(f"message {index} is in no known message format") from None
        # The Responses API spreads one reply over several items, of which only texts have a role.
        is_item = "role" not in record and ("call_id" in record or "content" not in record)
        is_item = is_item and langchain.unwrap(record) is record
        for message in messages:
            is_same_role = bool(found) and found[-1][1].role == message.role == "assistant"
            if is_same_role and (is_item or after_item):
                start, earlier = found[-1]
                found[-1] = start, blocks.join("assistant", [earlier, message])
            else:
                found.append((index, message))
        after_item = is_item
    return found


def _read_record(record: Json) -> Iterator[Message]:
    if not record.keys() <= _OPENAI_KEYS:
        record = {_CAMEL_CASE.get(key, key): value for key, value in record.items()}
        record = langchain.unwrap(record)
    for message in _read_by_format(record):
        if message.role not in _ROLES:
            has = ", ".join(list(record)[:6])
            if "role" in record:
                has = repr(message.role[:40])
            raise FormatError(f"needs a `role`: one of {', '.join(_ROLES)} (it has: {has})")
        if message.role != "tool":
            _check_is_whole(record, message)
        yield message


def _read_by_format(record: Json) -> list[Message]:
    if vercel.is_ui_message(record):
        return vercel.read_ui_message(record)
    if langchain.is_message(record):
        return langchain.read(record)
    content = record.get("content")
    if "role" in record and "parts" not in record:
        is_data = isinstance(content, dict) and "type" not in content
        if is_data or content is None or isinstance(content, str):
            return openai_chat.read(record)
        wraps_results = any(map(mixed.is_result, pick_objects(content)))
        if blocks.role_of(record["role"]) == "tool" and not wraps_results:
            return openai_chat.read(record)
    return mixed.read(record)


def _check_is_whole(record: Json, message: Message) -> None:
    for note in message.media:
        if not _KNOWN_BLOCK.search(note):
            raise FormatError(f"has a block that cannot be read: `{note}`")
    if any(_NAME_KEYS.isdisjoint(call) for call in pick_objects(record, "tool_calls")):
        raise FormatError("has a tool call without a `name`")
    if "role" not in record:
        return
    is_blank = not (message.text or message.tool_calls or {"content", "parts"} & record.keys())
    for key in sorted(record.keys() - _CALL_KEYS):
        holds_calls = isinstance(record[key], list | dict) and _ABOUT_CALLS.search(key)
        if record[key] and (is_blank or (holds_calls and message.role == "assistant")):
            raise FormatError(f"has a field that cannot be read: `{key}`")
