"""Shows findings from a thread, so that a reader who has stopped reading holds up no spans."""

import logging
from contextlib import suppress
from queue import Full, Queue
from threading import Thread

from agentotel.collector.detector import Show
from agentotel.model.finding import Finding

logger = logging.getLogger("agentotel")

MAX_FINDINGS = 10_000
_CLOSING_SECONDS = 2.0


class Printer:
    def __init__(self, show: Show) -> None:
        self._show = show
        self._waiting: Queue[Finding | None] = Queue(MAX_FINDINGS)
        self._taken = self._shown = 0
        self._thread = Thread(target=self._show_all, name="agentotel-printer", daemon=True)
        self._thread.start()

    def __call__(self, finding: Finding) -> None:
        self._taken += 1
        with suppress(Full):
            self._waiting.put_nowait(finding)

    def close(self) -> None:
        """Waits for as long as the reader keeps reading."""
        before = -1
        while before < self._shown and self._thread.is_alive():
            before = self._shown
            with suppress(Full):
                self._waiting.put_nowait(None)
            self._thread.join(_CLOSING_SECONDS)
        if unshown := self._taken - self._shown:
            logger.warning("%d findings were not printed: the output was not being read", unshown)

    def _show_all(self) -> None:
        while (finding := self._waiting.get()) is not None:
            try:
                self._show(finding)
            except Exception:
                logger.exception("A finding could not be printed")
            self._shown += 1
