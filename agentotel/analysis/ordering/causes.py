"""Finds which steps came before which from what they say, since hosts' clocks disagree."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import pairwise

from agentotel.model import jsontext
from agentotel.model.messages import ToolCall, reply_key
from agentotel.model.step import Step, StepKind

_TOOL = StepKind.TOOL  # Python 3.11 is slow to look a member up.
# A call that a model asked for, with that model call.
_Request = tuple[ToolCall, Step]
# What pairs a request with its tool's span, the surest first.
_CALL_KEYS: list[Callable[[ToolCall], Hashable]] = [
    lambda call: call.id,
    lambda call: (call.name, jsontext.as_text(jsontext.parse(call.arguments))),
    lambda call: call.name,
]


def causes(steps: list[Step]) -> Iterator[tuple[Step, Step]]:
    """Yield each step with one that it led to. Steps that look alike are paired as ordered."""
    chats = [step for step in steps if step.sequence is None and step.is_chat]
    if not any(chat.reply or chat.previous_response_id for chat in chats):
        return
    executions = _executions(chats, steps)
    for chat in chats:
        for tool in executions.get(chat.span_id, ()):
            yield chat, tool
    for earlier, later in _continuations(chats):
        yield earlier, later
        for tool in executions.get(earlier.span_id, ()):
            yield tool, later


def numbered_pairs(steps: list[Step]) -> Iterator[tuple[Step, Step]]:
    """Yield each of the SDK's steps with the one that ended next."""
    numbered = [step for step in steps if step.sequence is not None]
    if not numbered:
        return iter(())
    numbered.sort(key=lambda step: (step.run_id or "", step.sequence))
    return (pair for pair in pairwise(numbered) if pair[0].run_id == pair[1].run_id)


def _executions(chats: list[Step], steps: list[Step]) -> dict[str, list[Step]]:
    """Return the tool spans that each model call asked for, by its span id."""
    requests = [(call, chat) for chat in chats if chat.reply for call in chat.reply.tool_calls]
    tools = [s for s in steps if (s.kind is _TOOL or s.call_id) and not s.internal]
    found: dict[str, list[Step]] = defaultdict(list)
    has_ids = any(tool.call_id for tool in tools)
    for key_of in _CALL_KEYS if has_ids else _CALL_KEYS[1:]:
        requests, tools = _match(requests, tools, key_of, found)
    return found


def _match(
    requests: list[_Request],
    tools: list[Step],
    key_of: Callable[[ToolCall], Hashable],
    found: dict[str, list[Step]],
) -> tuple[list[_Request], list[Step]]:
    """Pair requests and tools where a key has as many of each, and return the rest."""
    if not (requests and tools):
        return [], []
    asked: dict[Hashable, list[_Request]] = defaultdict(list)
    keys = [key_of(call) for call, _ in requests]
    for key, request in zip(keys, requests, strict=True):
        asked[key].append(request)
    ran: dict[Hashable, list[Step]] = defaultdict(list)
    for tool in tools:
        ran[key_of(ToolCall(tool.call_id or "", tool.name, tool.input or ""))].append(tool)
    for key in list(ran):
        if key and len(ran[key]) == len(asked.get(key, ())):
            for (call, chat), tool in zip(asked.pop(key), ran.pop(key), strict=True):
                if call.id == tool.call_id or not (call.id and tool.call_id):
                    found[chat.span_id].append(tool)
    unmatched = {tool.span_id for alike in ran.values() for tool in alike}
    return (
        [request for key, request in zip(keys, requests, strict=True) if key in asked],
        [tool for tool in tools if tool.span_id in unmatched],
    )


def _continuations(chats: list[Step]) -> Iterator[tuple[Step, Step]]:
    """Yield each model call with one that was sent its reply."""
    givers: dict[Hashable, list[Step]] = defaultdict(list)
    for chat in chats:
        if chat.response_id:
            givers[chat.response_id].append(chat)
        if chat.reply:
            key = reply_key(chat.reply)
            givers[key, len(chat.input_messages or ())].append(chat)
            # Where a history was trimmed, the reply has moved, but its calls still identify it.
            if chat.reply.tool_calls:
                givers[key, None].append(chat)
    for chat in chats:
        for key in _last_reply_keys(chat):
            candidates = givers.get(key, ())
            if len(candidates) == 1 and candidates[0] is not chat:
                yield candidates[0], chat
            if candidates:
                break


def _last_reply_keys(chat: Step) -> list[Hashable]:
    if chat.previous_response_id:
        return [chat.previous_response_id]
    messages = chat.input_messages or []
    for index in reversed(range(len(messages))):
        if messages[index].role == "assistant":
            key = reply_key(messages[index])
            if messages[-1].role == "tool":
                return [(key, index), (key, None)]
            return [(key, index)]
    return []
