"""The part of the runtime that runs and steps use."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from opentelemetry.sdk.trace.id_generator import IdGenerator, RandomIdGenerator

from agentotel.formats.spans.span import Span
from agentotel.sdk.export.providers import Providers
from agentotel.sdk.settings import Settings


class _OpenRun(Protocol):
    def stop_checking(self) -> None: ...

    def after_fork(self) -> None: ...


class OpenRuns:
    """Keeps the memory of all open runs under a cap, at the cost of the oldest."""

    def __init__(self) -> None:
        self._sizes: dict[_OpenRun, int] = {}
        self.lock = threading.RLock()
        self.size = 0
        self.process = os.getpid()

    def resize(self, run: _OpenRun, size: int) -> None:
        """Records the run's size. The caller holds `lock`."""
        self.size += size - self._sizes.get(run, 0)
        if size:
            self._sizes[run] = size
        else:
            self._sizes.pop(run, None)

    def shrink_to(self, limit: int) -> None:
        while self.size > limit:
            before = self.size
            with suppress(StopIteration, RuntimeError):  # Another thread changed the table.
                next(iter(self._sizes)).stop_checking()
            if self.size >= before:
                return

    def after_fork(self) -> None:
        self.process = os.getpid()
        self.lock = threading.RLock()
        for run in self._sizes:
            run.after_fork()


class Services:
    """The settings, providers, clock and ids with which steps are traced."""

    def __init__(self, settings: Settings, providers: Providers) -> None:
        self.settings = settings
        self.providers = providers
        self.open_runs = OpenRuns()
        self.clock: Callable[[], int] = time.time_ns
        self.ids: IdGenerator = RandomIdGenerator()
        self.recorder: Callable[[Span], None] | None = None
        """Takes every span with its content, whatever is exported or sampled."""
