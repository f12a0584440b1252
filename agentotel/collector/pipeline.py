"""Takes each request within a memory budget, hands it to each destination, then analyses it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus

from agentotel.collector.detector import Detector
from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.non_agent_spans import NonAgentSpans
from agentotel.collector.otlp.refusal import Refusal
from agentotel.collector.otlp.request import TRACES, Destination, Export
from agentotel.formats.spans.span import Span
from agentotel.model.faults import Guard

MAX_BYTES_IN_FLIGHT = 256 * 2**20
READ_SECONDS = 30.0
"""How long a client may take over sending one request."""

Charge = Callable[[int], None]
_SPAN_BYTES = 1024
"""What a decoded span costs beside its text."""
_LARGE_BYTES = 4 * 2**20
Read = Callable[[Charge], Awaitable[Export]]


class RequestPipeline:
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
        self._bytes_in_flight = 0
        self._decoding = asyncio.Lock()
        metrics.bytes_in_flight.set_function(lambda: self._bytes_in_flight)

    async def accept(self, signal: str, read: Read) -> bytes:
        """Returns the next hop's reply, which may report a partial success. Raises `Refusal`."""
        # Spans that reach the next hop belong to their runs even if the client has hung up.
        outcome = await asyncio.shield(self._outcome(signal, read))
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    async def _outcome(self, signal: str, read: Read) -> bytes | Refusal:
        held = 0

        def charge(size: int) -> None:
            """Counts bytes against the memory that all unanswered requests share."""
            nonlocal held
            # A request that is alone always fits, or its retries would never end.
            is_alone = self._bytes_in_flight == held
            if not is_alone and self._bytes_in_flight + size > MAX_BYTES_IN_FLIGHT:
                raise Refusal.for_now("too much data is in flight")
            held += size
            self._bytes_in_flight += size

        try:
            reply = await self._deliver(await _read_in_time(read, charge), charge)
        except Refusal as error:
            # A new one, since the traceback would keep the request's memory alive.
            refusal = Refusal(error.status, str(error), error.retry_after)
        except Exception as error:
            self._guard.handle(error)
            refusal = Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "the processor's log has the cause")
        else:
            self._metrics.requests.labels(signal, "accepted").inc()
            return reply
        finally:
            self._bytes_in_flight -= held
        outcome = "deferred" if refusal.retryable else "rejected"
        self._metrics.requests.labels(signal, outcome).inc()
        if refusal.retryable and signal == TRACES:
            self._detector.await_retry()
        return refusal

    async def _deliver(self, export: Export, charge: Charge) -> bytes:
        non_agent = NonAgentSpans()
        spans = await self._decode(export, non_agent, charge)
        count = len(spans) + non_agent.count
        spans += self._detector.claim(non_agent, spans)
        self._detector.expect(spans)
        charge(len(spans) * _SPAN_BYTES + non_agent.size)
        replies = [await destination.send(export) for destination in self._destinations]
        if export.signal == TRACES:
            self._metrics.spans.inc(count)
        if count:
            await self._detector.add(spans, non_agent)
        return next(filter(None, replies), b"")

    async def _decode(self, export: Export, non_agent: NonAgentSpans, charge: Charge) -> list[Span]:
        plain = export.plain()
        charge(len(plain))
        if len(plain) < _LARGE_BYTES:
            return export.spans(plain, non_agent)
        # One at a time, for memory's sake, and beside the loop, which has others to answer.
        async with self._decoding:
            return await asyncio.to_thread(export.spans, plain, non_agent)


async def _read_in_time(read: Read, charge: Charge) -> Export:
    try:
        async with asyncio.timeout(READ_SECONDS):
            return await read(charge)
    except TimeoutError:
        raise Refusal.for_now("the request did not arrive in time") from None
