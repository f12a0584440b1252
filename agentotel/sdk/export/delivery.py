"""The stock batch processor, made to keep count, bound its memory and flush in time."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

from agentotel.model.faults import logger

MAX_QUEUED_BYTES = 64 * 2**20
_SPAN_OVERHEAD = 1024
# gRPC servers refuse requests over 4 MiB, and with them every span in the batch.
_MAX_REQUEST_BYTES = 3 * 2**20
_DELAY_MILLISECONDS = 1000
_BATCH_SPANS = 512

CreateExporter = Callable[[Callable[[int, str], None]], SpanExporter]
"""Makes an exporter, given the function to tell how many spans the backend rejects, and why."""


def _size(span: ReadableSpan) -> int:
    size = _SPAN_OVERHEAD
    attributes: Any = span.attributes
    # The SDK's mapping is written in Python, and its copy is a plain dictionary.
    for value in attributes.copy().values():
        if type(value) is str:
            size += len(value if value.isascii() else value.encode())
    return size


class BrokenExporter(SpanExporter):
    """Stands in for an exporter that could not be made, so that its spans count as lost."""

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        return SpanExportResult.FAILURE


class CountingExporter(SpanExporter):
    """Counts what an exporter has been promised, has delivered and has lost."""

    def __init__(self, create: CreateExporter) -> None:
        self._create = create
        self._exporter: SpanExporter | None = create(self._reject)
        self._reset()

    def after_fork(self) -> None:
        """A child must neither write to its parent's connection nor close it."""
        self._inherited, self._exporter = self._exporter, None
        self._reset()

    @property
    def queued(self) -> int:
        return len(self._queued)

    def _reset(self) -> None:
        # Re-entrant: the garbage collector can end a span while this thread holds it.
        self._lock = threading.RLock()
        self._queued: dict[int, int] = {}
        self._queued_bytes = 0
        self.delivered = self.lost = 0
        self._rejected_in_batch = 0
        self._rejecting_replies = 0

    def admit(self, span: ReadableSpan, max_spans: int) -> bool:
        size = _size(span)
        with self._lock:
            if self._queued_bytes + size <= MAX_QUEUED_BYTES and len(self._queued) < max_spans:
                self._queued[id(span)] = size
                self._queued_bytes += size
                return True
            self.lost += 1
        if self.lost.bit_count() == 1:
            logger.warning("the export queue is full; %d spans lost so far", self.lost)
        return False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        result = SpanExportResult.SUCCESS
        for batch in self._split(spans):
            delivered = False
            try:
                self._exporter = self._exporter or self._create(self._reject)
                delivered = self._exporter.export(batch) is SpanExportResult.SUCCESS
            finally:
                self._settle(batch, delivered)
            if not delivered:
                result = SpanExportResult.FAILURE
        return result

    def _split(self, spans: Sequence[ReadableSpan]) -> Iterator[list[ReadableSpan]]:
        batch: list[ReadableSpan] = []
        total = 0
        for span in spans:
            size = self._queued.get(id(span), 0)
            if batch and total + size > _MAX_REQUEST_BYTES:
                yield batch
                batch, total = [], 0
            batch.append(span)
            total += size
        yield batch

    def _reject(self, count: int, reason: str) -> None:
        self._rejected_in_batch = count
        self._rejecting_replies += 1
        if self._rejecting_replies.bit_count() == 1:
            logger.warning("the backend rejected %d spans: %.200r", count, reason)

    def _settle(self, batch: list[ReadableSpan], delivered: bool) -> None:
        with self._lock:
            self._queued_bytes -= sum(self._queued.pop(id(span), 0) for span in batch)
            lost = min(self._rejected_in_batch, len(batch)) if delivered else len(batch)
            self._rejected_in_batch = 0
            self.lost += lost
            self.delivered += len(batch) - lost

    def shutdown(self) -> None:
        if self._exporter:
            self._exporter.shutdown()


class Delivery(BatchSpanProcessor):
    def __init__(self, create: CreateExporter) -> None:
        self.counts = CountingExporter(create)
        # The stock queue of 2,048 loses spans in a burst, and its 5 s delay holds findings back.
        asked = os.environ.get("OTEL_BSP_MAX_QUEUE_SIZE", "").strip()
        self._max_spans = int(asked) if asked.isdigit() else MAX_QUEUED_BYTES // _SPAN_OVERHEAD
        delay = None if "OTEL_BSP_SCHEDULE_DELAY" in os.environ else _DELAY_MILLISECONDS
        batch = None if self._max_spans >= _BATCH_SPANS else self._max_spans
        super().__init__(self.counts, self._max_spans, delay, batch)

    def on_end(self, span: ReadableSpan) -> None:
        if span.context.trace_flags.sampled and self.counts.admit(span, self._max_spans):
            super().on_end(span)


class Flusher:
    """Flushes in a thread, since the stock `force_flush` ignores its time limit.

    https://github.com/open-telemetry/opentelemetry-python/issues/4568
    The thread starts at once, because Python 3.12 refuses to start one at exit.
    """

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
