"""Spans that we know or suspect we have not seen, so that no agent is blamed for them."""

import time
from collections import OrderedDict
from collections.abc import Iterable

from agentotel.formats.spans.span import Span
from agentotel.model.step import Step
from agentotel.runs.table import Gaps

RETRY_SECONDS = 45.0
"""The Collector's longest pause between retries."""
_MAX_TRACES = 50_000
_MAX_MARKS = 16
_NANOSECONDS = 10**9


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
            _, marks = self._awaited.get(span.trace_id, (0, []))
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
