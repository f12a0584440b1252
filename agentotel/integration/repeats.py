"""Reads a framework's messages or tools, of which most are those of the agent's previous call."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from agentotel.sdk.tracing.step import enclosing

T = TypeVar("T")
V = TypeVar("V")

_IMMUTABLE = frozenset({str, bytes, int, float, bool, type(None)})
_previous: WeakKeyDictionary[object, dict[object, dict[int, Any]]] = WeakKeyDictionary()
"""For each run, and each agent and reader in it, the fields and the result of each item by id."""


def read_changed(
    items: Iterable[T], fields_of: Callable[[T], list[Any]], read: Callable[[T], V]
) -> list[V]:
    """Returns `read` of each item. It is called only for the items that are new or were edited.

    `fields_of` lists all that `read` looks at. An item whose fields hold anything but JSON's types
    and bytes is read every time. Results are shared, so do not change them.
    """
    live = enclosing()
    if live is None:
        return list(map(read, items))
    readers = _previous.setdefault(live.run, {})
    previous = readers.get((live.step.agent, read), {})
    current = {}
    results = []
    for item in items:
        fields = fields_of(item)
        known = previous.get(id(item))
        try:
            if known is None or known[0] != fields:
                known = _copy(fields), read(item)
        except Exception:  # An array has no plain `==`, and data may hold a cycle.
            known = None, read(item)
        current[id(item)] = known
        results.append(known[1])
    readers[live.step.agent, read] = current
    return results


def _copy(value: Any) -> Any:
    """Applications edit messages in place. What cannot be copied cheaply equals nothing."""
    if type(value) is list:
        return [item if type(item) in _IMMUTABLE else _copy(item) for item in value]
    if type(value) is dict:
        return {k: v if type(v) in _IMMUTABLE else _copy(v) for k, v in value.items()}
    return object()
