"""A model call's history mostly begins with that of the call before, which is not read again."""

from collections.abc import Callable
from typing import Any

import orjson

from agentotel.formats.fields import objects
from agentotel.model.cache import Memo
from agentotel.model.messages import Message

Entries = list[dict[str, Any]]
Reader = Callable[[Entries, list[Message]], list[Message]]
"""Given some messages as JSON objects and those that came before, returns them all."""

_WORTH_KEEPING = 256
_latest_text: Memo[tuple[str, Reader], tuple[str, list[Message]]] = Memo(16 * 2**20)
"""By trace, the text with which a longer history would begin, and the messages in it."""
_latest_entries: Memo[tuple[str, Reader], tuple[bytes, int, list[Message]]] = Memo(16 * 2**20)
"""The same for histories that came parsed, with the number of entries in that beginning."""


def read(trace_id: str, value: Any, reader: Reader) -> list[Message] | None:
    """`value` is a list of messages or its JSON text. `None` when it is neither."""
    if isinstance(value, str):
        return _read_text(trace_id, value, reader)
    entries = objects(value)
    return None if entries is None else _read_entries(trace_id, entries, reader)


def _read_text(trace_id: str, text: str, reader: Reader) -> list[Message] | None:
    is_long = len(text) > _WORTH_KEEPING and text.endswith("]")
    known, earlier = _latest_text.get((trace_id, reader), ("", [])) if is_long else ("", [])
    if known and text.startswith(known):
        news = f"[{text[len(known) :]}"
    else:
        news, earlier = text, []
    items = objects(news)
    if items is None:
        return None
    history = reader(items, earlier)
    if is_long and items:
        _latest_text.keep((trace_id, reader), (f"{text[:-1]},", history[:]), 3 * len(news))
    return history


def _read_entries(trace_id: str, entries: Entries, reader: Reader) -> list[Message]:
    try:
        text = orjson.dumps(entries)  # Python's own comparison takes `0` for `false`.
    except orjson.JSONEncodeError:
        return reader(entries, [])
    known, count, earlier = _latest_entries.get((trace_id, reader), (b"", 0, []))
    if not text.startswith(known):
        known, count, earlier = b"", 0, []
    history = reader(entries[count:], earlier)
    beginning = text[:-1], len(entries), history[:]
    _latest_entries.keep((trace_id, reader), beginning, 3 * (len(text) - len(known)))
    return history
