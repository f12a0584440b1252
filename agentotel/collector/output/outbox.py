"""Sends the spans and events that we add. No client would retry those, so they wait here."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1 import logs_pb2

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp.refusal import Refusal
from agentotel.collector.otlp.request import SERVICES, TRACES, Destination, Export
from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.faults import Guard

logger = logging.getLogger("agentotel")

EVENT = "gen_ai.evaluation.result"
EXPLANATION = "gen_ai.evaluation.explanation"
_SHARED = (names.FINDING_ID, names.FINDING_KIND, names.FINDING_SEVERITY, names.FINDING_REMEDY)
MAX_SPANS = 100_000
_BATCH_SPANS = 500
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 3.0


def evaluation_event(span: Span) -> Span:
    """Returns the finding's span with an evaluation event's attributes, which hold no evidence."""
    attributes = {
        "gen_ai.evaluation.name": span.attributes[names.FINDING_RULE],
        "gen_ai.evaluation.score.label": span.attributes[names.FINDING_SEVERITY],
        EXPLANATION: span.attributes[names.FINDING_MESSAGE],
    }
    attributes |= {name: span.attributes[name] for name in _SHARED}
    return replace(span, attributes=attributes, scope=names.SCOPE, events=[], links=[])


def _write_events(events: list[Span]) -> ExportLogsServiceRequest:
    request = ExportLogsServiceRequest()
    now = time.time_ns()
    for resource_spans in otlp_proto.write(events).resource_spans:
        resource_logs = request.resource_logs.add(resource=resource_spans.resource)
        for scope_spans in resource_spans.scope_spans:
            records = resource_logs.scope_logs.add(scope=scope_spans.scope).log_records
            for span in scope_spans.spans:
                severity = logs_pb2.SEVERITY_NUMBER_WARN
                if span.status.code == span.status.STATUS_CODE_ERROR:
                    severity = logs_pb2.SEVERITY_NUMBER_ERROR
                records.add(
                    event_name=EVENT,
                    time_unix_nano=now,
                    observed_time_unix_nano=now,
                    severity_number=severity,
                    trace_id=span.trace_id,
                    span_id=span.parent_span_id,  # The step that is evaluated.
                    attributes=span.attributes,
                )
    return request


class Outbox:
    """Findings go out before summaries, and when the queue is full they outlast them."""

    def __init__(
        self,
        destination: Destination,
        signal: str,
        metrics: Metrics,
        guard: Guard,
        limit: int = MAX_SPANS,
    ) -> None:
        self.signal = signal
        self._queued = metrics.queued.labels(signal)
        metrics.added.labels(signal, "dropped")  # Shown as 0, so that an alert sees the first.
        self._destination = destination
        self._metrics = metrics
        self._guard = guard
        self._limit = limit
        self._findings: deque[Span] = deque()
        self._summaries: deque[Span] = deque()
        self._unsettled = 0
        self._has_dropped = False
        self._closing = False
        self._wake = asyncio.Event()
        self._sender = asyncio.create_task(self._send_all())

    def put(self, findings: list[Span], summaries: Sequence[Span] = ()) -> None:
        self._findings += findings
        self._summaries += summaries
        self._unsettled += len(findings) + len(summaries)
        self._queued.inc(len(findings) + len(summaries))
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
            logger.warning(
                "%d items of our %s never reached %s", self._unsettled, self.signal, name
            )

    async def _send_all(self) -> None:
        while True:
            await self._wake.wait()
            self._wake.clear()
            while queue := self._findings or self._summaries:
                batch = [queue.popleft() for _ in range(min(len(queue), _BATCH_SPANS))]
                delivered = 0
                with self._guard:
                    delivered = await self._deliver(batch)
                self._settle(delivered, delivered=True)
                self._settle(len(batch) - delivered, delivered=False)
            if self._closing:
                return

    async def _deliver(self, batch: list[Span]) -> int:
        """Retries the batch until it is answered, and returns how many spans were taken."""
        write = otlp_proto.write if self.signal == TRACES else _write_events
        export = Export(self.signal, write(batch).SerializeToString())
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                rejected = _rejected(self.signal, await self._destination.send(export))
                return len(batch) - max(0, min(rejected, len(batch)))
            except Refusal as refusal:
                if not refusal.retryable:
                    return 0
                asked = refusal.retry_seconds
            await asyncio.sleep(max(pause, asked))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _settle(self, count: int, delivered: bool) -> None:
        self._unsettled -= count
        self._queued.dec(count)
        self._metrics.added.labels(self.signal, "sent" if delivered else "dropped").inc(count)
        if count and not delivered and not self._has_dropped:
            self._has_dropped = True
            name = self._destination.name
            logger.warning("Dropping %s of ours that %s does not take", self.signal, name)


def _rejected(signal: str, reply: bytes) -> int:
    try:
        partial = SERVICES[signal].reply.FromString(reply).partial_success  # type: ignore[attr-defined]
    except DecodeError:
        return 0
    return int(partial.rejected_spans if signal == TRACES else partial.rejected_log_records)
