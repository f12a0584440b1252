"""Feeds accepted spans to the run table, and reports what it finds."""

import asyncio
import logging
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.metrics.runs import RunMetrics
from agentotel.collector.non_agent_spans import EncodedSpan, NonAgentSpans, decode
from agentotel.collector.otlp.request import TRACES
from agentotel.collector.output.outbox import Outbox, evaluation_event
from agentotel.collector.settings import Settings
from agentotel.formats import dialects
from agentotel.formats.spans.findings import finding_span, summary_span
from agentotel.formats.spans.span import Attributes, Span
from agentotel.formats.spans.steps import to_span
from agentotel.model.faults import Guard
from agentotel.model.finding import Finding
from agentotel.model.step import Step
from agentotel.runs.recently_closed import Closed
from agentotel.runs.sizes import TraceBuffer
from agentotel.runs.table import Gaps, RunTable, Update

logger = logging.getLogger("agentotel")

RETRY_SECONDS = 45.0
"""The Collector's longest pause between retries."""
_MAX_TRACES = 50_000
_MAX_MARKS = 16
_NANOSECONDS = 10**9
_TICK_SECONDS = 0.1
_LONGEST_TICK_SECONDS = 1.0
_CLOSING_SECONDS = 15.0
_NON_AGENT_SHARE = 0.05
# Analysed at one go, before other requests get their turn.
_SLICE_SPANS = 500
_SLICE_RUNS = 200

Show = Callable[[Finding], object]


class DeliveryGaps(Gaps):
    """Spans are missing while a client retries them, or because they passed before we started."""

    def __init__(self, idle_seconds: float) -> None:
        self._started = time.time_ns()
        # A run that is older than this had closed before we started, so these spans are a replay.
        self._earliest = self._started - idle_seconds * _NANOSECONDS
        self._awaited: OrderedDict[str, tuple[float, list[str]]] = OrderedDict()
        """Per trace: until when, and one span id from each request that has not got through."""

    def expect(self, spans: list[Span]) -> None:
        until = time.monotonic() + RETRY_SECONDS
        for trace_id, span_id in {s.trace_id: s.span_id for s in spans if not s.logged}.items():
            _, marks = self._awaited.pop(trace_id, (0, []))
            if span_id not in marks and len(marks) < _MAX_MARKS:
                marks.append(span_id)
            self._awaited[trace_id] = until, marks
        while len(self._awaited) > _MAX_TRACES:
            self._awaited.popitem(last=False)

    def arrived(self, spans: list[Span]) -> None:
        for span in spans:
            if span.trace_id not in self._awaited:
                continue
            _, marks = self._awaited[span.trace_id]
            if span.span_id in marks and not span.logged:
                marks.remove(span.span_id)
                if not marks:
                    del self._awaited[span.trace_id]

    def are_coming(self, trace_id: str) -> bool:
        return trace_id in self._awaited and time.monotonic() < self._awaited[trace_id][0]

    def may_lack(self, trace_id: str, steps: Iterable[Step]) -> bool:
        return trace_id in self._awaited or any(
            step.start < self._started and step.end > self._earliest for step in steps
        )


class Detector:
    """Runs the rules. Its clock stops while no span can arrive, so an outage is no silence."""

    def __init__(
        self,
        settings: Settings,
        outboxes: Sequence[Outbox],
        show: Show | None,
        metrics: Metrics,
        guard: Guard,
    ) -> None:
        self._export_evidence = settings.export_evidence
        self._keep_failure = settings.keep_failure
        self._outboxes = outboxes
        self._show = show
        self._metrics = metrics
        self._run_metrics = RunMetrics(
            metrics, settings.policy.rule_names if settings.policy else ()
        )
        self._guard = guard
        self._gaps = DeliveryGaps(settings.idle_seconds)
        self._table = RunTable(
            settings.idle_seconds,
            settings.max_run_bytes,
            guard.handle,
            settings.policy,
            self._gaps,
        )
        self._non_agent = TraceBuffer[bytes, EncodedSpan](settings.max_run_bytes * _NON_AGENT_SHARE)
        self._now = self._retry_due = 0.0
        metrics.open_runs.set_function(lambda: len(self._table))
        metrics.open_run_bytes.set_function(lambda: self._table.size)
        metrics.max_run_bytes.set(settings.max_run_bytes)
        self._ticker = asyncio.create_task(self._tick())

    def claim(self, non_agent: NonAgentSpans, beside: list[Span]) -> list[Span]:
        """Takes the non-agent spans in the trace of an open run, or of a span `beside` them."""
        traces = {span.trace_id for span in beside} if non_agent.traces else set()
        traces.update(filter(self._table.watches, map(bytes.hex, non_agent.traces)))
        return non_agent.take(traces)

    def expect(self, spans: list[Span]) -> None:
        """Notes spans that are being forwarded, and will come again if the next hop refuses."""
        self._gaps.expect(spans)

    async def add(self, spans: list[Span], non_agent: NonAgentSpans) -> None:
        self._retry_due = 0.0
        spans += self.claim(non_agent, [])  # A run may have opened while they were forwarded.
        if non_agent.count:
            self._non_agent.hold(non_agent.traces, non_agent.size // non_agent.count)
        for whole_traces in _slices(spans):
            self._gaps.arrived(whole_traces)
            trace_ids = map(bytes.fromhex, {span.trace_id for span in whole_traces})
            earlier = [span for trace_id in trace_ids for span in self._non_agent.take(trace_id)]
            self._add(decode(earlier) + whole_traces)
            await asyncio.sleep(0)

    def await_retry(self) -> None:
        """Spans were turned away, and open runs may be waiting for them."""
        self._retry_due = time.monotonic() + RETRY_SECONDS

    async def close(self) -> None:
        self._ticker.cancel()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while len(self._table) and time.monotonic() < deadline:
            with self._guard:
                self._report(self._table.close_all(cut_short=True, limit=_SLICE_RUNS), {})
            await asyncio.sleep(0)
        with self._guard:
            self._report(self._table.count_silent_runs(), {})
        if len(self._table):
            logger.warning("Stopping with no summary for %d open runs", len(self._table))

    def _add(self, spans: list[Span]) -> None:
        records = []
        finding_spans = {}
        for span in spans:
            try:
                record = dialects.read(span)
            except Exception as error:
                self._guard.handle(error)
                continue
            records.append(record)
            if isinstance(record.body, Finding):
                finding_spans[record.body.id] = span
        with self._guard:
            update = self._table.add(records, self._now)
            self._metrics.evicted_runs.inc(len(update.closed))
            self._report(update, finding_spans)

    async def _tick(self) -> None:
        while True:
            before = time.monotonic()
            await asyncio.sleep(_TICK_SECONDS)
            if before >= self._retry_due:
                self._now += min(time.monotonic() - before, _LONGEST_TICK_SECONDS)
                with self._guard:
                    await self._expire()

    async def _expire(self) -> None:
        while True:
            update = self._table.expire(self._now, _SLICE_RUNS)
            if not (update.closed or update.countable or update.found):
                return
            self._report(update, {})
            await asyncio.sleep(0)

    def _report(self, update: Update, finding_spans: Mapping[str, Span]) -> None:
        """`finding_spans` are those that the update's received findings came in, by id."""
        received = [finding_spans[finding.id] for finding in update.received]
        if self._outboxes and (update.found or update.closed or received):
            self._send(update, received)
        for finding, span in zip(update.received, received, strict=True):
            self._announce(finding, update.steps[finding.id], span.resource, "upstream")
        for finding, _, resource in update.found:
            self._announce(finding, update.steps[finding.id], resource, "processor")
        for outcome, record in update.feedback:
            self._run_metrics.feedback(outcome, record.resource or {})
        for closed in update.closed:
            if self._keep_failure and closed.run.findings:
                with self._guard:
                    self._keep_failure(closed.run, closed.resource)
        for run, resource, counted in update.countable:
            with self._guard:
                self._run_metrics.run(run, resource, counted)
        with self._guard:
            self._run_metrics.publish()

    def _send(self, update: Update, received: list[Span]) -> None:
        findings = [
            finding_span(
                finding,
                update.steps[finding.id],
                resource,
                finding.evidence if self._export_evidence else "",
            )
            for finding, _, resource in update.found
        ]
        summaries = [_summary(closed) for closed in update.closed if not closed.summarised]
        summaries += [
            to_span(check, {}, resource)
            for run, resource, *_ in update.closed
            for check in run.checks()
        ]
        for outbox in self._outboxes:
            if outbox.signal == TRACES:
                outbox.put(findings, summaries)
            else:
                outbox.put([evaluation_event(span) for span in received + findings])

    def _announce(
        self, finding: Finding, steps: Mapping[str, Step], resource: Attributes, found_by: str
    ) -> None:
        with self._guard:
            self._run_metrics.finding(finding, steps, resource, found_by)
        if self._show:
            with self._guard:
                self._show(finding)


def _summary(closed: Closed) -> Span:
    span = summary_span(closed.run, closed.resource)
    if closed.revision:  # A backend would take the same id for a repeat of the earlier summary.
        revised = f"{span.span_id} {closed.revision}"
        span.span_id = blake2b(revised.encode(), digest_size=8).hexdigest()
    return span


def _slices(spans: list[Span]) -> Iterator[list[Span]]:
    traces = defaultdict(list)
    for span in spans:
        traces[span.trace_id].append(span)
    batch: list[Span] = []
    for trace in traces.values():
        batch += trace
        if len(batch) >= _SLICE_SPANS:
            yield batch
            batch = []
    if batch:
        yield batch
