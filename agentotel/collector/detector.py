"""Feeds accepted spans to the run table, and reports what it finds."""

import asyncio
import time
from collections.abc import Callable, Sequence

from agentotel.analysis.table import RunTable, Update
from agentotel.collector.faults import Faults
from agentotel.collector.metrics import Metrics
from agentotel.collector.outbox import Outbox
from agentotel.collector.settings import Settings
from agentotel.formats import dialects, verdicts
from agentotel.formats.span import Span
from agentotel.model.finding import Finding

_TICK_SECONDS = 0.1
_LONGEST_TICK_SECONDS = 1.0
# The Collector's longest pause between retries.
_RETRY_SECONDS = 45.0

Show = Callable[[Finding], object]


class Detector:
    """Its clock counts only time in which spans could arrive, so no outage looks like silence."""

    def __init__(
        self,
        settings: Settings,
        outboxes: Sequence[Outbox],
        show: Show | None,
        metrics: Metrics,
        faults: Faults,
    ) -> None:
        self._export_evidence = settings.export_evidence
        self._outboxes = outboxes
        self._show = show
        self._metrics = metrics
        self._faults = faults
        self._table = RunTable(settings.idle_seconds, on_fault=faults.handle)
        self._now = self._retry_due = 0.0
        metrics.open_runs.set_function(lambda: len(self._table))
        metrics.open_run_bytes.set_function(lambda: self._table.size)
        self._ticker = asyncio.create_task(self._tick())

    def add(self, spans: list[Span]) -> None:
        self._retry_due = 0.0
        records = []
        for span in spans:
            with self._faults:
                records.append(dialects.read(span))
        with self._faults:
            self._report(self._table.add(records, self._now))

    def await_retry(self) -> None:
        """Spans were turned away, and open runs may be waiting for them."""
        self._retry_due = time.monotonic() + _RETRY_SECONDS

    def close(self) -> None:
        self._ticker.cancel()
        with self._faults:
            self._report(self._table.close_all(cut_short=True))

    async def _tick(self) -> None:
        while True:
            before = time.monotonic()
            await asyncio.sleep(_TICK_SECONDS)
            if before >= self._retry_due:
                self._now += min(time.monotonic() - before, _LONGEST_TICK_SECONDS)
                with self._faults:
                    self._report(self._table.expire(self._now))

    def _report(self, update: Update) -> None:
        if self._outboxes and (update.found or update.closed):
            findings = [
                verdicts.finding_span(
                    finding, step, resource, finding.evidence if self._export_evidence else ""
                )
                for finding, step, resource in update.found
            ]
            summaries = [
                verdicts.summary_span(run, resource)
                for run, resource, summarised in update.closed
                if not summarised
            ]
            for outbox in self._outboxes:
                outbox.put(findings, summaries)
        for closed in update.closed:
            self._metrics.runs.labels(closed.run.verdict).inc()
        for finding in update.received:
            self._announce(finding, "upstream")
        for found in update.found:
            self._announce(found.finding, "processor")

    def _announce(self, finding: Finding, found_by: str) -> None:
        self._metrics.count_finding(finding, found_by)
        if self._show:
            with self._faults:
                self._show(finding)
