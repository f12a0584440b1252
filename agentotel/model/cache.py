"""A cache for what every model call repeats, bounded in bytes where `lru_cache` counts entries."""

import re
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import orjson

K = TypeVar("K")
V = TypeVar("V")

MAX_SIZE = 4 * 2**20
_ENTRY_OVERHEAD = 512
# Recognising a longer message takes more time than reading it, which does not look into its text.
_LONGEST_MESSAGE = 2048
_AS_GIVEN = orjson.OPT_PASSTHROUGH_DATACLASS
_LruCache = type(lru_cache(1)(len))
_memos: "WeakValueDictionary[int, Memo[Any, Any]]" = WeakValueDictionary()


class Memo(dict[K, V]):
    """A dictionary that empties when it is full. A race between threads only loses an entry."""

    def __init__(self, max_size: int = MAX_SIZE) -> None:
        self._size = 0
        self._max_size = max_size
        _memos[id(self)] = self

    def clear(self) -> None:
        super().clear()
        self._size = 0

    def keep(self, key: K, value: V, size: int) -> V:
        size += _ENTRY_OVERHEAD
        if size <= self._max_size:
            if self._size + size > self._max_size:
                self.clear()
            self._size += size
            self[key] = value
        return value


def read_once(
    read: Callable[[K], V], longest: int = _LONGEST_MESSAGE, max_size: int = MAX_SIZE
) -> Callable[[K], V]:
    """Cache `read` by its argument's JSON. Equal JSON gives one object, so do not change it."""
    known: Memo[bytes, V] = Memo(max_size)

    def recall(message: K) -> V:
        try:
            key = orjson.dumps(message, option=_AS_GIVEN)
        except orjson.JSONEncodeError:
            return read(message)
        if len(key) > longest:
            return read(message)
        return known.get(key) or known.keep(key, read(message), 2 * len(key))

    return recall


def read_tools_once(read: Callable[[K], V]) -> Callable[[K], V]:
    """Is `read_once` for tool definitions, which are long, slow to read and seldom change."""
    # A parsed schema takes about four times the memory that a message of its length does.
    return read_once(read, longest=MAX_SIZE, max_size=MAX_SIZE // 4)


def read_each_once(read: Callable[[K], V]) -> Callable[[Sequence[K]], list[V]]:
    """Does for a whole history what `read_once` does for a message, with no call for known ones."""
    known: Memo[bytes, V] = Memo()

    def recall(messages: Sequence[K]) -> list[V]:
        try:
            keys = list(map(orjson.dumps, messages, repeat(None), repeat(_AS_GIVEN)))
        except orjson.JSONEncodeError:
            return list(map(read, messages))
        found = []
        for message, key in zip(messages, keys):  # noqa: B905  The keys are made from the messages.
            if len(key) > _LONGEST_MESSAGE:
                found.append(read(message))
            else:
                found.append(known.get(key) or known.keep(key, read(message), 2 * len(key)))
        return found

    return recall


def clear_caches() -> None:
    """Empties every `Memo`, and every bounded `lru_cache` at the top of one of our modules.

    They are looked for and not listed, so that a new cache cannot be left holding content.
    """
    re.purge()  # Some rules search for a value by a pattern that is made of it.
    for reference in _memos.valuerefs():
        if (memo := reference()) is not None:
            memo.clear()
    for name, module in sys.modules.copy().items():
        if name.startswith("agentotel"):
            for value in list(getattr(module, "__dict__", {}).values()):
                if type(value) is _LruCache and value.cache_info().maxsize:
                    value.cache_clear()
