"""A cache for what every model call repeats, bounded in bytes where `lru_cache` counts entries."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

MAX_SIZE = 4 * 2**20
_ENTRY_OVERHEAD = 512


class Memo(dict[K, V]):
    """Starts afresh when it is full. Threads may share one: a race only loses an entry."""

    def __init__(self, max_size: int = MAX_SIZE) -> None:
        self._size, self._max_size = 0, max_size

    def keep(self, key: K, value: V, size: int) -> V:
        size += _ENTRY_OVERHEAD
        if size <= self._max_size:
            if self._size + size > self._max_size:
                self.clear()
                self._size = 0
            self._size += size
            self[key] = value
        return value
