"""Carries a policy's memory from one run of a conversation to the next, within a process."""

import threading
from collections import OrderedDict

from agentotel.policies.memory import Memory

MAX_BYTES = 32 * 2**20


class Conversations:
    """Past the cap, the one that has been quiet for longest is forgotten."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[Memory, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.RLock()

    def share(self, conversation: str, memory: Memory) -> Memory:
        """The conversation's memory, which is `memory` if it has none. Also counts its growth."""
        with self._lock:
            memory, counted = self._kept.pop(conversation, (memory, 0))
            self._kept[conversation] = memory, (size := memory.size)
            self._size += size - counted
            while self._size > MAX_BYTES:
                self._size -= self._kept.popitem(last=False)[1][1]
            return memory
