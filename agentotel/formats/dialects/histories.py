"""A model call's history mostly begins with that of the call before, which is not read again."""

from collections.abc import Callable
from typing import Any

from agentotel.formats.fields import objects
from agentotel.model.cache import Memo
from agentotel.model.messages import Message

Entries = list[dict[str, Any]]
Reader = Callable[[Entries, list[Message]], list[Message]]
"""Given some messages as JSON objects and those that came before, returns them all."""

_WORTH_KEEPING = 4096
_latest: Memo[tuple[str, Reader], tuple[str, list[Message]]] = Memo(16 * 2**20)
"""By trace, the text with which a longer history would begin, and the messages in it."""
_latest_flat: Memo[str, tuple[Entries, list[Message]]] = Memo(16 * 2**20)
"""By trace, the entries of the latest flattened history, and the messages in them."""
_FIELD_BYTES = 200


def read_flattened(trace_id: str, entries: Entries, reader: Reader) -> list[Message]:
    """Reads a history that an emitter has spread over attributes, one entry for each message."""
    known, earlier = _latest_flat.get(trace_id, ([], []))
    if entries[: len(known)] != known:
        known = []
        earlier = []
    news = entries[len(known) :]
    history = reader(news, earlier)
    size = sum([_FIELD_BYTES + 2 * len(str(value)) for entry in news for value in entry.values()])
    _latest_flat.keep(trace_id, (entries, history[:]), size)
    return history


def read(trace_id: str, value: Any, reader: Reader) -> list[Message] | None:
    """`value` is a list of messages or its JSON text. `None` when it is neither."""
    is_long = isinstance(value, str) and len(value) > _WORTH_KEEPING and value.endswith("]")
    known, earlier = _latest.get((trace_id, reader), ("", [])) if is_long else ("", [])
    if known and value.startswith(known):
        news = f"[{value[len(known) :]}"
    else:
        news, earlier = value, []
    items = objects(news)
    if items is None:
        return None
    history = reader(items, earlier)
    if is_long and items:
        _latest.keep((trace_id, reader), (f"{value[:-1]},", history[:]), 3 * len(news))
    return history
