"""Recognises the call that a model asked for in the call that the application makes."""

import re
from contextlib import suppress
from typing import Any

from agentotel.model import jsontext
from agentotel.model.messages import Message

_SEPARATOR = re.compile(r"__|[./:]")
_MAX_DEPTH = 32
_COMPARED_CHARACTERS = 4096  # Our copy of a very long argument is cut.


def names_of(requested: str) -> set[str]:
    """Applications put the server's name before an MCP tool's, as in `shop__get_order`."""
    return {requested, _SEPARATOR.split(requested)[-1]}


def may_ask_for(reply: Message, tool: str) -> bool:
    """Without tool calling, a model names the tool in its text or its structured output."""
    if any(tool in names_of(call.name) for call in reply.tool_calls):
        return True
    texts = [reply.text, *(call.arguments for call in reply.tool_calls)]
    return any(re.search(rf"(?<!\w){re.escape(tool)}(?!\w)", text) for text in texts)


def arguments_agree(asked: str | None, given: str | None) -> bool:
    """Whether the arguments can be the same call's.

    On the way to the tool, defaults are filled in, types converted and parameters renamed.
    """
    return asked == given or _agree(jsontext.parse(asked), jsontext.parse(given), 0)


def _agree(asked: Any, given: Any, depth: int) -> bool:
    if depth > _MAX_DEPTH:
        return bool(asked == given)
    if isinstance(asked, dict) and isinstance(given, dict):
        if shared := asked.keys() & given.keys():
            return all(_agree(asked[key], given[key], depth + 1) for key in shared)
        return not given or _leaves(asked) <= _leaves(given)
    if isinstance(asked, list) and isinstance(given, list):
        pairs = zip(asked, given, strict=False)
        return len(asked) == len(given) and all(_agree(a, b, depth + 1) for a, b in pairs)
    return asked is None or given is None or _leaves(asked) == _leaves(given)


def _leaves(value: Any) -> set[str]:
    leaves = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, list):
            pending += item
        elif item is not None:
            leaves.add(_plain(item))
    return leaves


def _plain(value: Any) -> str:
    """The same text for 7, 7.0 and "7.00", and for "a-1" and " A-1"."""
    text = str(value)[:_COMPARED_CHARACTERS].strip().casefold()
    if "." in text:
        with suppress(ValueError):
            return repr(float(text)).removesuffix(".0")
    return text
