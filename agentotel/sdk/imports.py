"""Lets a thread of ours import while no other thread does.

When two threads enter one package at once, Python may fail either import, even the application's.
It has no public way to ask who is importing, or to take turns before a module's lock is held.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_machinery: Any = sys.modules["importlib._bootstrap"]


@contextmanager
def alone(patience: float) -> Iterator[bool]:
    """Yields whether no other thread is importing. New imports wait for the block to end.

    They wait for `patience` seconds at most, since their thread may hold a lock that ours needs.
    """
    ours = threading.get_ident()
    finished = threading.Event()
    find_and_load = _machinery._find_and_load

    def take_turn(*args: Any) -> Any:
        if threading.get_ident() != ours:
            finished.wait(patience)
            finished.set()
        return find_and_load(*args)

    _machinery._find_and_load = take_turn
    try:
        yield not _is_any_thread_importing()
    finally:
        _machinery._find_and_load = find_and_load
        finished.set()


def _is_any_thread_importing() -> bool:
    locks = _machinery._module_locks.copy().values()
    return any(getattr(lock(), "owner", None) for lock in locks)
