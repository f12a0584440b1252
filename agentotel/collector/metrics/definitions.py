"""Defines every metric once, and keeps the number of label values bounded."""

from collections import defaultdict

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from agentotel.model.jsontext import well_formed

_PREFIX = "agentotel_collector"
SECONDS = (0.01, 0.04, 0.16, 0.64, 2.56, 10.24, 40.96, 163.84)
OTHER = "other"
MAX_VALUES = 500  # For each label.
MAX_SERIES = 2000  # For each metric, not counting those that the overflow goes to.
_MAX_LENGTH = 128
_OPEN_ENDED = frozenset("service version agent tool model check error_code fingerprint".split())


class Metrics:
    """The metrics of agents' runs, and then those of the collector's own health."""

    def __init__(self) -> None:
        # They would double the number of series.
        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.label_names: dict[object, list[str]] = {}
        """For each counter and histogram, in the order in which it takes their values."""
        count = self._counter

        self.runs = count("runs", "Closed runs.", "service version agent verdict")
        self.runs_by_tool_calls = count(
            "runs_by_tool_calls", "Closed runs, by length.", "service agent verdict tool_calls"
        )
        self.runs_by_handoffs = count(
            "runs_by_handoffs", "Closed runs, by handoffs.", "service agent verdict handoffs"
        )
        self.findings = count(
            "findings",
            "Findings.",
            "service version agent tool kind rule severity error_code fingerprint found_by",
        )
        self.feedback = count("feedback", "Outcomes that people gave to runs.", "service outcome")
        self.unchecked = count(
            "unchecked", "Runs that a rule could not check.", "service rule reason"
        )
        self.policy_decisions = count(
            "policy_decisions", "Policy checks.", "service agent check decision"
        )
        self.tokens = count("tokens", "Tokens of model calls.", "service agent verdict model type")
        self.cost = count("cost_usd", "Cost of model calls.", "service agent verdict model")
        self.unpriced_calls = count(
            "unpriced_calls", "Model calls missing from the cost.", "service agent verdict model"
        )
        self.tool_duration = self._histogram(
            "tool_duration_seconds", "Tool calls.", "service agent tool outcome"
        )

        self.requests = count("requests", "OTLP requests.", "signal outcome")
        self.discarded = count(
            "discarded_requests", "Requests of a signal that the next hop does not take.", "signal"
        )
        self.spans = count("spans", "Spans accepted, repeats included.")
        self.added = count(
            "added", "Finding spans, summary spans and evaluation events.", "signal outcome"
        )
        self.faults = count("faults", "Exceptions in rules and readers.")
        self.evicted_runs = count("evicted_runs", "Runs closed early for lack of memory.")
        self.label_overflows = count("label_overflows", "Names counted as `other`.", "label")
        self.forward_duration = self._histogram(
            "forward_duration_seconds", "Time until the next hop answers.", "signal"
        )
        self.open_runs = self._gauge("open_runs", "Runs being watched.")
        self.open_run_bytes = self._gauge("open_run_bytes", "Estimated memory of the open runs.")
        self.max_run_bytes = self._gauge("max_run_bytes", "The budget for the open runs.")
        self.bytes_in_flight = self._gauge("in_flight_bytes", "Memory of unanswered requests.")
        self.queued = self._gauge("queued", "Added spans and events that wait.", "signal")

    def _counter(self, name: str, meaning: str, labels: str = "") -> Counter:
        counter = Counter(name, meaning, labels.split(), _PREFIX, registry=self.registry)
        self.label_names[counter] = labels.split()
        return counter

    def _histogram(self, name: str, meaning: str, labels: str) -> Histogram:
        histogram = Histogram(
            name, meaning, labels.split(), _PREFIX, registry=self.registry, buckets=SECONDS
        )
        self.label_names[histogram] = labels.split()
        return histogram

    def _gauge(self, name: str, meaning: str, labels: str = "") -> Gauge:
        return Gauge(name, meaning, labels.split(), _PREFIX, registry=self.registry)


class Labels:
    """The first names to come are kept, and later ones are counted as `other`."""

    def __init__(self, metrics: Metrics) -> None:
        self._names = metrics.label_names
        self._overflows = metrics.label_overflows
        self._values: defaultdict[str, set[str]] = defaultdict(set)
        self._series: defaultdict[object, set[tuple[str, ...]]] = defaultdict(set)

    def knows(self, label: str, value: str) -> bool:
        return value in self._values[label]

    def bounded(self, metric: object, values: tuple[str, ...]) -> tuple[str, ...]:
        series = self._series[metric]
        if values in series:
            return values
        full = len(series) >= MAX_SERIES
        values = tuple(
            self._admit(label, value, full) if label in _OPEN_ENDED else value
            for label, value in zip(self._names[metric], values, strict=True)
        )
        series.add(values)
        return values

    def _admit(self, label: str, value: str, full: bool) -> str:
        known = self._values[label]
        value = well_formed(value[:_MAX_LENGTH])
        if full or (value not in known and len(known) >= MAX_VALUES):
            self._overflows.labels(label).inc()
            return OTHER
        known.add(value)
        return value
