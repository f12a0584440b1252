"""The ways in which a process ends without running `atexit`: `os._exit`, and SIGTERM."""

import functools
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import ModuleType


def is_pool_worker() -> bool:
    """Whether this process belongs to a `multiprocessing.Pool`, which terminates its workers.

    A handler for SIGTERM would not do: Python runs it only when the main thread is free, so a
    busy worker could no longer be terminated. Celery's workers end by `os._exit`.
    """
    if multiprocessing.parent_process() is None:
        return False
    return "PoolWorker" in multiprocessing.current_process().name


def may_be_terminated() -> bool:
    """Whether a parent may kill this process at any time. An executor lets its workers exit."""
    if multiprocessing.parent_process() is None:
        return False
    target = getattr(multiprocessing.current_process(), "_target", None)
    return getattr(target, "__module__", None) != "concurrent.futures.process"


def may_wait() -> bool:
    """Whether waiting here holds up no other work, as it would in a server's threads or loop."""
    return threading.current_thread() is threading.main_thread() and not _in_event_loop()


def _in_event_loop() -> bool:
    if "asyncio" not in sys.modules:
        return False
    try:
        sys.modules["asyncio"].get_running_loop()
    except RuntimeError:
        return False
    return True


def before_results(act: Callable[[], None]) -> Callable[[], None]:
    """Make a pool's worker call `act` before it gives a result, and return what undoes this.

    A pool has no hook for the end of a task, but it pickles each result before it takes the lock
    that the workers share.
    """
    from multiprocessing.reduction import ForkingPickler

    original = vars(ForkingPickler)["dumps"]

    def dumps(cls: type, /, *args: object, **options: object) -> object:
        act()
        return original.__get__(None, cls)(*args, **options)

    replacement: object = classmethod(dumps)

    def undo() -> None:
        if vars(ForkingPickler)["dumps"] is replacement:
            type.__setattr__(ForkingPickler, "dumps", original)

    type.__setattr__(ForkingPickler, "dumps", replacement)
    return undo


def before_sudden_exit(last_act: Callable[[], None]) -> Callable[[], None]:
    """Call `last_act` before the process ends itself, and return the function that undoes this.

    It does so by `os._exit`, or like uvicorn, which raises SIGTERM again once it has shut down.
    """
    os_exit = os._exit
    raise_signal = signal.raise_signal

    def exit_after_last_act(status: int) -> None:
        try:
            last_act()
        finally:
            os_exit(status)

    def raise_after_last_act(number: int, /) -> None:
        try:
            if number == signal.SIGTERM and signal.getsignal(number) == signal.SIG_DFL:
                last_act()
        finally:
            raise_signal(number)

    restore_exit = _replace(os, "_exit", exit_after_last_act)
    restore_raise = _replace(signal, "raise_signal", raise_after_last_act)

    def undo() -> None:
        restore_exit()
        restore_raise()

    return undo


def _replace(module: ModuleType, name: str, wrapper: Callable[[int], None]) -> Callable[[], None]:
    original = getattr(module, name)
    functools.update_wrapper(wrapper, original)
    wrapper.__module__ = module.__name__  # Where `pickle` must find it again.

    def undo() -> None:
        if getattr(module, name) is wrapper:
            setattr(module, name, original)

    setattr(module, name, wrapper)
    return undo
