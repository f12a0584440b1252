"""A cache for what every model call repeats, bounded in bytes where `lru_cache` counts entries."""

import re
import sys
from functools import lru_cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

K = TypeVar("K")
V = TypeVar("V")

MAX_SIZE = 4 * 2**20
_ENTRY_OVERHEAD = 512
_LruCache = type(lru_cache(1)(len))
_memos: "WeakValueDictionary[int, Memo[Any, Any]]" = WeakValueDictionary()


class Memo(dict[K, V]):
    """Starts afresh when it is full. Threads may share one: a race only loses an entry."""

    def __init__(self, max_size: int = MAX_SIZE) -> None:
        self._size, self._max_size = 0, max_size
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
