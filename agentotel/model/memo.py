"""A cache for what every model call repeats, bounded in bytes where `lru_cache` counts entries."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_MAX_SIZE = 4 * 2**20
_ENTRY_OVERHEAD = 512


class Memo(dict[K, V]):
    """Starts afresh when it is full. Threads may share one: a race only loses an entry."""

    _size = 0

    def keep(self, key: K, value: V, size: int) -> V:
        size += _ENTRY_OVERHEAD
        if size <= _MAX_SIZE:
            if self._size + size > _MAX_SIZE:
                self.clear()
                self._size = 0
            self._size += size
            self[key] = value
        return value
