"""Keeps a fork out of work that a child could not inherit half done."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class ForkGate:
    """A fork waits for the thread that holds `lock`, for `patience` seconds at most.

    The limit is there because that thread may itself be waiting for the one that forks.
    """

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self.close, after_in_parent=self.open, after_in_child=self._renew
            )

    def around(self, work: Callable[P, R]) -> Callable[P, R]:
        def gated(*args: P.args, **kwargs: P.kwargs) -> R:
            with self.lock:
                return work(*args, **kwargs)

        return gated

    def close(self) -> None:
        self.lock.acquire(timeout=self._patience)

    def open(self) -> None:
        with suppress(RuntimeError):  # The wait ran out of patience, and holds no lock.
            self.lock.release()

    def _renew(self) -> None:
        self.lock = threading.RLock()
