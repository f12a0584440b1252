"""The Responses API's items, as messages."""

from collections.abc import Iterable
from itertools import groupby

from agentotel.integration import (
    Json,
    Message,
    ToolCall,
    pick,
    pick_objects,
    read_chat_content,
    read_chat_message,
    read_once,
    tool_result,
)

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
    """It stands for what only the provider holds: a hosted tool's work, a stored item."""
    return kind_of(item) not in _READABLE


def read_history(items: list[Json]) -> list[Message]:
    """The model's neighbouring items (reasoning, text, calls) are one reply."""
    messages: list[Message] = []
    for from_model, group in groupby(items, _is_from_model):
        near = list(group)
        messages += [_read_earlier_reply(near)] if from_model else map(_read_input, near)
    return messages


def _is_from_model(item: Json) -> bool:
    kind = kind_of(item)
    return item.get("role") == "assistant" if kind == "message" else kind not in _RESULTS


@read_once
def _read_earlier_reply(items: list[Json]) -> Message:
    return read_reply(items)


@read_once
def _read_input(item: Json) -> Message:
    if kind_of(item) == "message":
        return read_chat_message(item)
    output = item.get("output")
    text, media = read_chat_content([output] if kind_of(item) == "computer_call_output" else output)
    call_id = pick(str, item, "call_id") or pick(str, item, "id") or ""
    return tool_result(call_id, text, media, output, failed=item.get("status") == "failed")


def read_reply(items: Iterable[Json]) -> Message:
    texts, thoughts, media = [], [], []
    calls: list[ToolCall] = []
    for item in items:
        kind = kind_of(item)
        if kind == "message":
            texts.append(read_chat_content(item.get("content"))[0])
        elif kind == "reasoning":
            parts = pick_objects(item, "content") or pick_objects(item, "summary")
            thoughts += [pick(str, part, "text") or "" for part in parts]
        elif kind in _CALLS:
            calls.append(_read_call(kind, item))
        elif kind in _RESULTS:  # The provider ran this one itself, as it does with a hosted shell.
            calls = [call for call in calls if call.id != item.get("call_id")]
            media.append(kind)
        else:
            media.append(kind)
    text, reasoning = "\n".join(filter(None, texts)), "\n".join(thoughts)
    return Message("assistant", text, tuple(calls), media=tuple(media), reasoning=reasoning)


def _read_call(kind: str, item: Json) -> ToolCall:
    if kind == "function_call":
        arguments = item.get("arguments")
    elif kind == "custom_tool_call":
        arguments = {"input": item.get("input")}
    else:
        arguments = item.get("action") or item.get("operation") or {"actions": item.get("actions")}
    return ToolCall.of(item.get("call_id"), _BUILT_IN_CALLS.get(kind, item.get("name")), arguments)
