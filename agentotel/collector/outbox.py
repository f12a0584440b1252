"""Sends the spans that we add. No client would retry those, so they wait here."""

import asyncio
import logging
from collections import deque

from agentotel.collector.export import TRACES, Destination, Export, Refusal
from agentotel.collector.faults import Faults
from agentotel.collector.metrics import Metrics
from agentotel.formats import otlp_proto
from agentotel.formats.span import Span

logger = logging.getLogger("agentotel")

MAX_SPANS = 100_000
_BATCH_SPANS = 500
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 3.0


class Outbox:
    """Findings go out before summaries, and when the queue is full they outlast them."""

    def __init__(
        self, destination: Destination, metrics: Metrics, faults: Faults, limit: int = MAX_SPANS
    ) -> None:
        self._destination = destination
        self._metrics = metrics
        self._faults = faults
        self._limit = limit
        self._findings: deque[Span] = deque()
        self._summaries: deque[Span] = deque()
        self._unsettled = self._dropped = 0
        self._closing = False
        self._wake = asyncio.Event()
        self._sender = asyncio.create_task(self._send_all())

    def put(self, findings: list[Span], summaries: list[Span]) -> None:
        self._findings += findings
        self._summaries += summaries
        self._unsettled += len(findings) + len(summaries)
        self._metrics.queued_spans.inc(len(findings) + len(summaries))
        while len(self._findings) + len(self._summaries) > self._limit:
            (self._summaries or self._findings).popleft()
            self._settle(1, delivered=False)
        self._wake.set()

    async def close(self, seconds: float) -> None:
        self._closing = True
        self._wake.set()
        try:
            await asyncio.wait_for(self._sender, seconds)
        except TimeoutError:
            name = self._destination.name
            logger.warning("%d finding and summary spans never reached %s", self._unsettled, name)

    async def _send_all(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while queue := self._findings or self._summaries:
                batch = [queue.popleft() for _ in range(min(len(queue), _BATCH_SPANS))]
                delivered = False
                with self._faults:
                    delivered = await self._deliver(batch)
                self._settle(len(batch), delivered)
            if self._closing:
                return

    async def _deliver(self, batch: list[Span]) -> bool:
        export = Export(TRACES, otlp_proto.write(batch).SerializeToString())
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                await self._destination.send(export)
                return True
            except Refusal as refusal:
                if not refusal.retryable:
                    return False
                asked = refusal.retry_after or ""
            await asyncio.sleep(max(pause, min(int(asked), 60) if asked.isdecimal() else 0))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _settle(self, count: int, delivered: bool) -> None:
        self._unsettled -= count
        self._metrics.queued_spans.dec(count)
        self._metrics.added_spans.labels("sent" if delivered else "dropped").inc(count)
        if not delivered:
            if not self._dropped:
                name = self._destination.name
                logger.warning("Dropping added spans that %s does not take; see /metrics", name)
            self._dropped += count
