"""What `/metrics` shows."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

from agentotel.analysis.rules import RULES
from agentotel.model.finding import Finding

_PREFIX = "agentotel_collector"
_RULE_NAMES = frozenset(rule.name for rule in RULES)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = self._counter("requests", "OTLP requests.", "signal", "outcome")
        self.discarded = self._counter(
            "discarded_requests", "Requests of a signal that the next hop does not take.", "signal"
        )
        self.spans = self._counter("spans", "Spans accepted, repeats included.")
        self.added_spans = self._counter("added_spans", "Finding and summary spans.", "outcome")
        self.runs = self._counter("runs", "Closed runs.", "verdict")
        self._findings = self._counter(
            "findings", "Findings.", "kind", "rule", "severity", "found_by"
        )
        self.faults = self._counter("faults", "Exceptions in rules and readers.")
        self.open_runs = self._gauge("open_runs", "Runs being watched.")
        self.open_run_bytes = self._gauge("open_run_bytes", "Estimated memory of the open runs.")
        self.queued_spans = self._gauge("queued_spans", "Added spans that wait to be sent.")

    def count_finding(self, finding: Finding, found_by: str) -> None:
        # A finding from upstream can name any rule, and labels must stay bounded.
        rule = finding.rule if finding.rule in _RULE_NAMES else "other"
        self._findings.labels(finding.kind.value, rule, finding.severity.value, found_by).inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(name, meaning, labels, _PREFIX, registry=self.registry)

    def _gauge(self, name: str, meaning: str) -> Gauge:
        return Gauge(name, meaning, (), _PREFIX, registry=self.registry)
