"""Spreads a command's work over the cores, with the results that one process would give.

The work begins in this process, and workers start only once it has proved long. Whatever goes
wrong or is printed in a worker is thrown away, and that item is done again here in its turn.
So errors and messages need no way back, and they keep their order.
"""

import gc
import io
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from agentotel.analysis import registry
from agentotel.runs.packing import pack
from agentotel.text.replies import has_users_reader

if TYPE_CHECKING:
    from multiprocessing.connection import Connection
    from multiprocessing.process import BaseProcess

WORKERS_VARIABLE = "AGENTOTEL_WORKERS"
# Past this, the process that reads the files cannot keep more workers busy.
_MAX_WORKERS = 16
# The work to do alone first: several times what it costs to start a worker in that way.
_SECONDS_ALONE = {"fork": 0.3, "spawn": 1.5}
_BATCH_ITEMS = 64
_BATCH_BYTES = 256 * 2**10
_BATCHES_AHEAD = 3
"""For each worker."""
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")

State = TypeVar("State")
Item = TypeVar("Item")
Result = TypeVar("Result")

_set_up: dict[str, Callable[[], object]] = {}
_is_worker = False


def is_worker() -> bool:
    return _is_worker


def repeat_in_workers(name: str, set_up: Callable[[], object]) -> None:
    """Have this called in each worker that is spawned, and so inherits no settings."""
    _set_up[name] = set_up


def usable_cores() -> int:
    """Count the cores that this process may use, within its affinity and a container's quota."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # There is no such file, or the quota is `max`.
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        cores = min(cores, ceil(quota / period))
    return cores


def worker_count() -> int:
    """Raises `ValueError` for a variable that is no count."""
    given = os.environ.get(WORKERS_VARIABLE, "").strip()
    if not given:
        return min(usable_cores(), _MAX_WORKERS)
    if not given.isdecimal() or not int(given):
        raise ValueError(f"it must be a whole number of 1 or more, not {given!r}")
    return int(given)


def _start_method() -> str:
    """A fork is quicker, but safe only on Linux, and where no other thread may hold a lock.

    A user's code may hold a connection, which forks would all use at once, or native threads.
    """
    if registry.custom() or has_users_reader():
        return "spawn"
    return "fork" if sys.platform == "linux" and threading.active_count() == 1 else "spawn"


@dataclass
class _Batch:
    items: list[Any] = field(default_factory=list)
    packed: list[bytes | None] = field(default_factory=list)
    """The items, and later their results. `None` leaves an item to this process."""
    size: int = 0
    is_done: bool = False

    def add(self, item: object, stays_here: bool) -> None:
        packed = None
        if not stays_here:
            with suppress(RecursionError):
                packed = pack(item)
                self.size += len(packed)
        self.items.append(item)
        self.packed.append(packed)

    @property
    def is_full(self) -> bool:
        return len(self.items) >= _BATCH_ITEMS or self.size >= _BATCH_BYTES

    def finish(self, results: list[bytes | None] | None) -> None:
        self.packed = results or [None] * len(self.items)
        self.is_done = True


class Workers(Generic[State]):
    """Worker processes that each have a copy of `state`, until the `with` block ends."""

    def __init__(self, state: State, say: Callable[[str], None]) -> None:
        self._state = state
        self._say = say
        self._wanted = worker_count()
        self._seconds_alone = 0.0
        self._processes: list[BaseProcess] = []
        self._idle: list[Connection] = []
        self._busy: dict[Connection, _Batch] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.join()
        for connection in (*self._idle, *self._busy):
            connection.close()

    def map(
        self,
        function: Callable[[State, Item], Iterable[Result]],
        items: Iterable[Item],
        stays_here: Callable[[Item], bool] = lambda _: False,
        is_stalled: Callable[[], bool] = lambda: False,
    ) -> Iterator[tuple[Item, Iterable[Result]]]:
        """Yield each item with its results, in order.

        While the source of the items `is_stalled`, the results so far are not held back for it.
        """
        items = iter(items)
        for item in items:
            if not self._processes and self._is_worth_starting():
                self._start()
            if self._idle:
                yield from self._spread(function, item, items, stays_here, is_stalled)
                return
            began = time.thread_time()
            yield item, function(self._state, item)
            # No item is enough by itself, since the first ones also load what the others need.
            most = _SECONDS_ALONE[_start_method()] / 3
            self._seconds_alone += min(time.thread_time() - began, most)

    def _is_worth_starting(self) -> bool:
        return self._wanted > 1 and self._seconds_alone >= _SECONDS_ALONE[_start_method()]

    def _start(self) -> None:
        from multiprocessing import get_context

        method = _start_method()
        context: Any = get_context(method)
        set_up = list(_set_up.values()) if method == "spawn" else []
        # The system may have no more processes to give.
        with suppress(OSError):
            for _ in range(self._wanted):
                ours, theirs = context.Pipe()
                inherited = [*self._idle, ours] if method == "fork" else []
                process = context.Process(
                    target=_serve, args=(theirs, inherited, self._state, set_up), daemon=True
                )
                process.start()
                theirs.close()
                self._processes.append(process)
                self._idle.append(ours)
        self._wanted = 0

    def _spread(
        self,
        function: Callable[[State, Item], Iterable[Result]],
        first: Item,
        items: Iterator[Item],
        stays_here: Callable[[Item], bool],
        is_stalled: Callable[[], bool],
    ) -> Iterator[tuple[Item, Iterable[Result]]]:
        in_order: deque[_Batch] = deque()
        unsent: deque[_Batch] = deque()
        filling = _Batch()
        filling.add(first, stays_here(first))
        has_more = True
        while has_more or in_order:
            while has_more and len(in_order) < _BATCHES_AHEAD * len(self._processes):
                if in_order and is_stalled():
                    break
                if filling.is_full or (filling.items and is_stalled()):
                    in_order.append(filling)
                    unsent.append(filling)
                    filling = _Batch()
                    self._exchange(function, unsent, timeout=0)
                    continue
                try:
                    item = next(items)
                    filling.add(item, stays_here(item))
                except StopIteration:
                    has_more = False
                    in_order.append(filling)
                    unsent.append(filling)
            batch = in_order.popleft()
            while not batch.is_done:
                self._exchange(function, unsent, timeout=None if self._busy else 0)
            for item, results in zip(batch.items, batch.packed, strict=True):
                if results is None:
                    yield item, function(self._state, item)
                else:
                    yield item, pickle.loads(results)

    def _exchange(self, function: object, unsent: deque[_Batch], timeout: float | None) -> None:
        """Take the results that are ready, and give each idle worker a batch.

        A worker has one batch at a time, so the two ends never both wait to write.
        """
        from multiprocessing.connection import wait

        ready: list[Any] = wait(list(self._busy), timeout) if self._busy else []
        for connection in ready:
            batch = self._busy.pop(connection)
            try:
                batch.finish(connection.recv())
                self._idle.append(connection)
            except (EOFError, OSError):
                self._say("a worker process died; its share is checked again")
                connection.close()
                batch.finish(None)
        while unsent and self._idle:
            connection = self._idle.pop()
            batch = self._busy[connection] = unsent.popleft()
            with suppress(OSError):  # A dead worker shows when its results are read.
                connection.send((function, batch.packed))
        while unsent and not self._busy:
            unsent.popleft().finish(None)


def _serve(
    connection: "Connection",
    inherited: "list[Connection]",
    state: object,
    set_up: list[Callable[[], object]],
) -> None:
    """Work on batches until the command closes its end, or is gone."""
    global _is_worker
    _is_worker = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process of the terminal.
    for other in inherited:
        other.close()
    printed = sys.stdout = sys.stderr = io.StringIO()
    for call in set_up:
        call()
    gc.freeze()  # Collecting the inherited objects would copy their pages.
    with suppress(EOFError, OSError):
        while True:
            function, items = connection.recv()
            connection.send([item and _results(function, state, item, printed) for item in items])


def _results(
    function: Callable[[Any, Any], Iterable[Any]], state: object, item: bytes, printed: io.StringIO
) -> bytes | None:
    printed.seek(0)
    with suppress(Exception, SystemExit):
        results = pack(list(function(state, pickle.loads(item))))
        return None if printed.tell() else results
    return None
