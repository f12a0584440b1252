"""Reads a framework's messages or tools, of which most are those of the agent's previous call."""

import marshal
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from agentotel.sdk.tracing.step import enclosing

T = TypeVar("T")
V = TypeVar("V")

_MAX_READERS = 64
_previous: WeakKeyDictionary[object, dict[object, dict[int, Any]]] = WeakKeyDictionary()
"""For each run, and each agent and reader in it, the fields and the result of each item by id."""


def read_changed(
    items: Iterable[T], fields_of: Callable[[T], list[Any]], read: Callable[[T], V]
) -> list[V]:
    """Returns `read` of each item. It is called only for the items that are new or were edited.

    `fields_of` lists all that `read` looks at. An item whose fields hold anything but built-in
    types is read every time. Results are shared, so do not change them.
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
                # Items may be edited in place, and this is a quick deep copy of plain data.
                known = marshal.loads(marshal.dumps(fields)), read(item)
        except Exception:  # The fields cannot be copied or compared.
            known = None, read(item)
        current[id(item)] = known
        results.append(known[1])
    if not previous and len(readers) >= _MAX_READERS:  # A run may name any number of agents.
        readers.clear()
    readers[live.step.agent, read] = current
    return results
