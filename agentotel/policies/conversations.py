"""Carries a policy's memory from one run of a conversation to the next, within a process."""

import threading
from collections import OrderedDict
from hashlib import blake2b
from weakref import WeakValueDictionary

from agentotel.policies.memory import ANY, Memory

MAX_BYTES = 32 * 2**20
_FILTER_BYTES = 16 * 2**20
_MAX_TOOLS = 1024
_PHASE = "[phase]"


class Conversations:
    """Keeps the memories. When full, the quietest lose their bulk, and then their facts."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[Memory, int]] = OrderedDict()
        self._bulky: OrderedDict[str, None] = OrderedDict()
        self._alive: WeakValueDictionary[str, Memory] = WeakValueDictionary()
        """A run in progress holds on to its memory, and the next run must find the same one."""
        self._forgotten = _Forgotten()
        self._size = 0
        self._lock = threading.RLock()

    def share(self, conversation: str, memory: Memory) -> Memory:
        """Returns the conversation's memory, or adopts `memory` for it, and counts its growth."""
        with self._lock:
            shared = self._alive.get(conversation)
            if shared is None:
                shared = self._alive[conversation] = memory
                self._forgotten.tell(conversation, shared)
            self._count(conversation, shared)
            self._kept.move_to_end(conversation)
            self._bulky.pop(conversation, None)
            if shared.bulk:
                self._bulky[conversation] = None
            while self._size > MAX_BYTES:
                self._make_room()
            return shared

    def forget_all(self) -> None:
        """Keeps only which tools each conversation had called."""
        with self._lock:
            for conversation, (memory, _) in self._kept.items():
                self._forgotten.add(conversation, memory)
            self._kept.clear()
            self._bulky.clear()
            self._size = 0

    def _count(self, conversation: str, memory: Memory) -> None:
        _, counted = self._kept.get(conversation, (memory, 0))
        size = memory.size + len(conversation)
        self._kept[conversation] = memory, size
        self._size += size - counted

    def _make_room(self) -> None:
        if self._bulky:
            conversation, _ = self._bulky.popitem(last=False)
            memory, _ = self._kept[conversation]
            # To wait for a run that is deciding on a call could deadlock.
            if memory.lock.acquire(blocking=False):
                try:
                    memory.drop_bulk()
                finally:
                    memory.lock.release()
                self._count(conversation, memory)
        else:
            conversation, (memory, counted) = self._kept.popitem(last=False)
            self._size -= counted
            self._forgotten.add(conversation, memory)


class _Forgotten:
    """A Bloom filter of the tools that forgotten conversations had called.

    Its size is fixed. It never misses an entry, so its only possible error is a needless denial.
    """

    def __init__(self) -> None:
        self._bits = bytearray()
        self._tools: set[str] = set()

    def add(self, conversation: str, memory: Memory) -> None:
        entries = memory.tools
        if len(self._tools | entries) > _MAX_TOOLS:
            entries = {ANY}
        if memory.phase or memory.phase_is_forgotten:
            entries.add(_PHASE)
        self._tools |= entries
        if entries:
            self._bits = self._bits or bytearray(_FILTER_BYTES)
            for entry in ("", *entries):
                for byte, bit in _places(conversation, entry):
                    self._bits[byte] |= bit

    def tell(self, conversation: str, memory: Memory) -> None:
        """Marks in a new memory what the conversation's earlier one knew about."""
        if self._bits and self._holds(conversation, ""):
            entries = {entry for entry in self._tools if self._holds(conversation, entry)}
            memory.phase_is_forgotten = _PHASE in entries
            memory.forgotten |= entries - {_PHASE}

    def _holds(self, conversation: str, entry: str) -> bool:
        return all(self._bits[byte] & bit for byte, bit in _places(conversation, entry))


def _places(conversation: str, entry: str) -> list[tuple[int, int]]:
    digest = blake2b(ascii((conversation, entry)).encode(), digest_size=32).digest()
    return [(n // 8 % _FILTER_BYTES, 1 << n % 8) for n in memoryview(digest).cast("I")]
