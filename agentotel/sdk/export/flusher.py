"""Flushing with a time limit, which the stock `force_flush` ignores.

https://github.com/open-telemetry/opentelemetry-python/issues/4568
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue


class Flusher:
    """Its thread starts at once, because Python 3.12 refuses to start one at exit."""

    def __init__(self, flush: Callable[[], object], every: float | None = None) -> None:
        self._flush, self._every = flush, every
        self._requests: SimpleQueue[Future[bool]] = SimpleQueue()
        self._last_act: Callable[[], object] | None = None
        threading.Thread(target=self._serve, name="agentotel-flush", daemon=True).start()

    def request(self) -> Future[bool]:
        request: Future[bool] = Future()
        self._requests.put(request)
        return request

    def stop(self, last_act: Callable[[], object] = lambda: None) -> None:
        self._last_act = last_act
        self.request()

    def _serve(self) -> None:
        while self._last_act is None:
            waiting = []
            with suppress(Empty):
                waiting.append(self._requests.get(timeout=self._every))
                while True:
                    waiting.append(self._requests.get_nowait())
            succeeded = False
            with suppress(Exception):  # The caller is told; exporters log their own faults.
                succeeded = self._last_act is None and self._flush() is not False
            for request in waiting:
                request.set_result(succeeded)
        self._last_act()


def all_succeed(requests: list[Future[bool]], deadline: float) -> bool:
    try:
        outcomes = [request.result(max(0, deadline - time.monotonic())) for request in requests]
    except TimeoutError:
        return False
    return all(outcomes)
