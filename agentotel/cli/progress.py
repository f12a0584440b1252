"""A progress bar on standard error, for work that turns out to be long."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, TypeVar

from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

from agentotel.report.terminal import make_console, plain
from agentotel.runs import files

_DELAY_SECONDS = 0.5
_REFRESH_SECONDS = 0.1
_Item = TypeVar("_Item")


class ReadingProgress(files.Progress):
    """A bar over the bytes of the files. Results that `stream` to a terminal would cross it."""

    def __init__(self, stream: bool = False) -> None:
        self._console = make_console(stderr=True)
        self._bar = Progress(
            "Checking runs",
            *(BarColumn(), TaskProgressColumn(), TimeRemainingColumn()),
            console=self._console,
            # Its thread would keep the workers from being forked.
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=None)
        self._due = 0.0
        self._wanted = self._console.is_terminal and not (stream and sys.stdout.isatty())

    @contextmanager
    def showing(self, names: list[str]) -> Iterator[None]:
        total = sum(os.path.getsize(name) for name in names if os.path.isfile(name))
        self._bar.update(self._task, total=total or None)
        self._due = time.monotonic() + _DELAY_SECONDS
        try:
            yield
        finally:
            if self._bar.live.is_started:
                self._bar.stop()

    def follow(self, file: IO[bytes], items: Iterable[_Item]) -> Iterator[_Item]:
        """Advance by the bytes of `file` that each item took."""
        measured = self._wanted and file.seekable()
        position = 0
        for item in items:
            if measured:
                before, position = position, file.tell()
                self._bar.advance(self._task, position - before)
            self._show_when_due()
            yield item

    def set_share(self, share: float) -> None:
        if self._wanted:
            self._bar.update(self._task, total=1, completed=share)
            self._show_when_due()

    def _show_when_due(self) -> None:
        if self._wanted and time.monotonic() >= self._due:
            self._bar.start()
            self._bar.refresh()
            self._due = time.monotonic() + _REFRESH_SECONDS

    def say(self, message: str) -> None:
        """A line on standard error, above the bar."""
        self._console.print(plain(f"agentotel: {message}"), soft_wrap=True)
