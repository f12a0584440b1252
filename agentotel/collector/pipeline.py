"""The way of a request: read, checked, handed to each destination, and only then analysed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus

from agentotel.collector import budget
from agentotel.collector.detector import Detector
from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.non_agent_spans import NonAgentSpans
from agentotel.collector.otlp.request import Destination, Export, Refusal
from agentotel.collector.otlp.signals import TRACES
from agentotel.formats.spans.span import Span
from agentotel.model.faults import Guard

_SPAN_BYTES = 1024
"""What a decoded span costs beside its text."""
_LARGE_BYTES = 4 * 2**20

Read = Callable[[budget.Charge], Awaitable[Export]]


class Pipeline:
    def __init__(
        self,
        destinations: Sequence[Destination],
        detector: Detector,
        metrics: Metrics,
        guard: Guard,
    ) -> None:
        self._destinations = destinations
        self._detector = detector
        self._metrics = metrics
        self._guard = guard
        self._budget = budget.Budget()
        self._decoding = asyncio.Lock()
        metrics.bytes_in_flight.set_function(lambda: self._budget.used)

    async def accept(self, signal: str, read: Read) -> bytes:
        """The next hop's reply, which may report a partial success. Raises `Refusal`."""
        # Spans that reach the next hop belong to their runs even if the client has hung up.
        outcome = await asyncio.shield(self._outcome(signal, read))
        if not isinstance(outcome, Refusal):
            return outcome
        raise outcome

    async def _outcome(self, signal: str, read: Read) -> bytes | Refusal:
        try:
            with self._budget.share() as charge:
                reply = await self._deliver(await _in_time(read(charge)), charge)
        except Refusal as error:
            # A new one, since the traceback would keep the request's memory alive.
            refusal = Refusal(error.status, str(error), error.retry_after)
        except Exception as error:
            self._guard.handle(error)
            refusal = Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "the processor's log has the cause")
        else:
            self._metrics.requests.labels(signal, "accepted").inc()
            return reply
        self._metrics.requests.labels(signal, "deferred" if refusal.retryable else "rejected").inc()
        if refusal.retryable and signal == TRACES:
            self._detector.await_retry()
        return refusal

    async def _deliver(self, export: Export, charge: budget.Charge) -> bytes:
        bystanders = NonAgentSpans()
        spans = await self._decode(export, bystanders, charge)
        count = len(spans) + bystanders.count
        spans += self._detector.claim(bystanders, spans)
        self._detector.expect(spans)
        charge(len(spans) * _SPAN_BYTES + bystanders.size)
        replies = [await destination.send(export) for destination in self._destinations]
        if export.signal == TRACES:
            self._metrics.spans.inc(count)
        if count:
            await self._detector.add(spans, bystanders)
        return next(filter(None, replies), b"")

    async def _decode(
        self, export: Export, bystanders: NonAgentSpans, charge: budget.Charge
    ) -> list[Span]:
        plain = export.plain()
        charge(len(plain))
        if len(plain) < _LARGE_BYTES:
            return export.spans(plain, bystanders)
        # One at a time, for memory's sake, and beside the loop, which has others to answer.
        async with self._decoding:
            return await asyncio.to_thread(export.spans, plain, bystanders)


async def _in_time(reading: Awaitable[Export]) -> Export:
    try:
        async with asyncio.timeout(budget.READ_SECONDS):
            return await reading
    except TimeoutError:
        raise Refusal.too_slow() from None
