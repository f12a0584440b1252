"""The items of OpenAI's Responses API."""

from itertools import groupby

from agentotel.formats.fields import Json, pick, pick_objects
from agentotel.formats.messages import blocks, openai_chat
from agentotel.model.cache import read_once
from agentotel.model.messages import Message

BUILT_IN = ("computer", "shell", "local_shell", "apply_patch")
"""Tools that OpenAI defines and the application runs."""
_BUILT_IN_CALLS = {f"{name}_call": name for name in BUILT_IN}
_CALLS = {"function_call", "custom_tool_call", *_BUILT_IN_CALLS}
_RESULTS = {f"{call}_output" for call in _CALLS}
_READABLE = {"message", "reasoning", *_CALLS, *_RESULTS}


def kind_of(item: Json) -> str:
    kind = item.get("type")
    if kind and isinstance(kind, str):
        return kind
    return "message" if "role" in item else "item_reference"


def is_remote(item: Json) -> bool:
    """Whether an item stands for what only the provider holds, such as a hosted tool's work."""
    return kind_of(item) not in _READABLE


def read(item: Json) -> list[Message]:
    return [read_reply([item]) if _is_from_model(item) else _read_input(item)]


def read_history(items: list[Json]) -> list[Message]:
    """The model's neighbouring items (reasoning, text, calls) are one reply."""
    messages: list[Message] = []
    for from_model, group in groupby(items, _is_from_model):
        if from_model:
            messages.append(_read_earlier_reply(list(group)))
        else:
            messages += map(_read_input, group)
    return messages


def _is_from_model(item: Json) -> bool:
    kind = kind_of(item)
    return item.get("role") == "assistant" if kind == "message" else kind not in _RESULTS


@read_once
def _read_input(item: Json) -> Message:
    return read_block(item) or openai_chat.read_message(item)


def read_reply(items: list[Json]) -> Message:
    """Reads the items that a model produced in one response."""
    pieces = []
    hosted = []  # The provider ran these calls itself, as it does with a hosted shell.
    for item in items:
        kind = kind_of(item)
        if kind == "message":
            pieces.append(Message("", openai_chat.read_content(item.get("content"))[0]))
        elif kind in _RESULTS:
            hosted.append(item.get("call_id"))
            pieces.append(blocks.note(kind))
        else:
            pieces.append(read_block(item) or blocks.note(kind))
    reply = blocks.join("assistant", pieces)
    return reply._replace(tool_calls=tuple(c for c in reply.tool_calls if c.id not in hosted))


_read_earlier_reply = read_once(read_reply)


def read_block(item: Json) -> Message | None:
    kind = kind_of(item)
    if kind == "reasoning":
        return blocks.read_thought(item)
    if kind == "function_call":
        return blocks.read_call(item)
    if kind == "custom_tool_call":
        return blocks.read_call(item | {"custom": True})
    if kind in _BUILT_IN_CALLS:
        arguments = item.get("action") or item.get("operation") or {"actions": item.get("actions")}
        return blocks.read_call(item | {"name": _BUILT_IN_CALLS[kind], "arguments": arguments})
    if kind not in _RESULTS:
        return None
    output = item.get("output")
    text, media = openai_chat.read_content([output] if kind == "computer_call_output" else output)
    call_id = pick(str, item, "call_id") or pick(str, item, "id") or ""
    return blocks.tool_result(call_id, text, media, output, has_failed(item))


def has_failed(result: Json) -> bool:
    """Most results have no status `failed`, so a failed one is sent as `incomplete`."""
    if result.get("status") in ("failed", "incomplete"):
        return True
    commands = pick_objects(result, "output")
    return any(pick(str, command, "outcome", "type") == "timeout" for command in commands)
