"""Keeps a thread of ours and the application's threads from importing the same package at once.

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
def taking_turns(patience: float) -> Iterator[bool]:
    """Yields whether the block may import: not if an import that takes no turns is under way.

    In the block, a first import waits while another thread is importing from the same top-level
    package. It waits `patience` seconds at most, since it may hold a lock that the other needs.
    """
    find_and_load = _machinery._find_and_load
    turns: dict[str, threading.RLock] = {}

    def take_turn(name: str, *args: Any) -> Any:
        if name in sys.modules:
            return find_and_load(name, *args)
        package = name.partition(".")[0]
        turn = turns.setdefault(package, threading.RLock())
        if not turn.acquire(timeout=patience):
            turn = threading.RLock()
            turn.acquire()
            turns[package] = turn  # Or each later import from it would wait as long.
        try:
            return find_and_load(name, *args)
        finally:
            turn.release()

    _machinery._find_and_load = take_turn
    try:
        yield not _is_any_thread_importing()
    finally:
        _machinery._find_and_load = find_and_load


def _is_any_thread_importing() -> bool:
    locks = _machinery._module_locks.copy().values()
    return any(getattr(lock(), "owner", None) for lock in locks)
