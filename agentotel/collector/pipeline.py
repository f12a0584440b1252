"""The way of a request: checked, handed to each destination, and only then analysed."""

import asyncio
from collections.abc import Sequence

from agentotel.collector.detector import Detector
from agentotel.collector.export import TRACES, Destination, Export, Refusal
from agentotel.collector.metrics import Metrics

MAX_BYTES_IN_FLIGHT = 256 * 2**20


class Pipeline:
    def __init__(
        self, destinations: Sequence[Destination], detector: Detector, metrics: Metrics
    ) -> None:
        self._destinations = destinations
        self._detector = detector
        self._metrics = metrics
        self._bytes_in_flight = 0

    async def accept(self, export: Export) -> bytes:
        """The next hop's reply, which may report a partial success. Raises `Refusal`."""
        # Spans that reach the next hop belong to their runs even if the client has hung up.
        outcome = await asyncio.shield(self._outcome(export))
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def count_refusal(self, signal: str, refusal: Refusal) -> None:
        self._metrics.requests.labels(signal, "deferred" if refusal.retryable else "rejected").inc()

    async def _outcome(self, export: Export) -> bytes | Refusal:
        try:
            reply = await self._deliver(export)
        except Refusal as refusal:
            self.count_refusal(export.signal, refusal)
            if refusal.retryable and export.signal == TRACES:
                self._detector.await_retry()
            return refusal
        self._metrics.requests.labels(export.signal, "accepted").inc()
        return reply

    async def _deliver(self, export: Export) -> bytes:
        plain = export.plain()
        if self._bytes_in_flight + len(plain) > MAX_BYTES_IN_FLIGHT:
            raise Refusal.for_now("too much data is waiting for the next hop")
        spans = export.spans(plain)
        self._bytes_in_flight += len(plain)
        try:
            replies = [await destination.send(export) for destination in self._destinations]
        finally:
            self._bytes_in_flight -= len(plain)
        if spans:
            self._metrics.spans.inc(len(spans))
            self._detector.add(spans)
        return next(filter(None, replies), b"")
