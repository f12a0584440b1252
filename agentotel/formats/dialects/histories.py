"""A model call's history mostly begins with that of the call before, which is not read again."""

from collections.abc import Callable
from typing import Any

from agentotel.formats.fields import objects
from agentotel.model.cache import Memo
from agentotel.model.messages import Message

Reader = Callable[[list[dict[str, Any]], list[Message]], list[Message]]
"""Given some messages as JSON objects and those that came before, returns them all."""

_WORTH_KEEPING = 4096
_latest: Memo[tuple[str, Reader], tuple[str, list[Message]]] = Memo(16 * 2**20)
"""By trace, the text with which a longer history would begin, and the messages in it."""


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
