"""The ways in which a process ends without running `atexit`: `os._exit`, and `terminate()`."""

import functools
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable


def may_be_terminated() -> bool:
    """Whether this is a worker whose parent may kill it as soon as it has given its result.

    A handler for SIGTERM would not do: Python runs it only when the main thread is free, so a
    busy worker could no longer be terminated. A server's workers are stopped gracefully, and
    must not hold up their other requests, so threads and event loops count only in a pool.
    """
    # Celery's pool has this name too, though it does not tell `multiprocessing` of a parent.
    if "PoolWorker" in multiprocessing.current_process().name:
        return True
    if multiprocessing.parent_process() is None:
        return False
    return threading.current_thread() is threading.main_thread() and not _in_event_loop()


def _in_event_loop() -> bool:
    if "asyncio" not in sys.modules:
        return False
    try:
        sys.modules["asyncio"].get_running_loop()
    except RuntimeError:
        return False
    return True


def before_os_exit(last_act: Callable[[], None]) -> Callable[[], None]:
    """Make `os._exit` call `last_act` first, and return the function that undoes this."""
    original = os._exit

    @functools.wraps(original)
    def exit_after_last_act(status: int) -> None:
        try:
            last_act()
        finally:
            original(status)

    def undo() -> None:
        if vars(os)["_exit"] is exit_after_last_act:
            vars(os)["_exit"] = original

    vars(os)["_exit"] = exit_after_last_act
    return undo
