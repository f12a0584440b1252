"""Keeps metric labels bounded, whatever names the spans bring."""

from collections import defaultdict

from prometheus_client import Counter

from agentotel.model.jsontext import well_formed

OTHER = "other"
MAX_VALUES = 500
"""Of one label."""
MAX_SERIES = 2000
"""Of one metric, not counting those that the overflow goes to."""
_MAX_LENGTH = 128
_OPEN_ENDED = frozenset({"service", "agent", "tool", "model", "check"})


class Labels:
    """The first names to come are kept, and later ones are counted as `other`."""

    def __init__(self, overflows: Counter) -> None:
        self._overflows = overflows
        self._values: defaultdict[str, set[str]] = defaultdict(set)
        self._series: defaultdict[object, set[tuple[str, ...]]] = defaultdict(set)

    def knows(self, label: str, value: str) -> bool:
        return value in self._values[label]

    def bounded(self, metric: object, labels: dict[str, str]) -> dict[str, str]:
        series = self._series[metric]
        if tuple(labels.values()) in series:
            return labels
        full = len(series) >= MAX_SERIES
        labels = {
            label: self._admit(label, value, full) if label in _OPEN_ENDED else value
            for label, value in labels.items()
        }
        series.add(tuple(labels.values()))
        return labels

    def _admit(self, label: str, value: str, full: bool) -> str:
        known, value = self._values[label], well_formed(value[:_MAX_LENGTH])
        if full or (value not in known and len(known) >= MAX_VALUES):
            self._overflows.labels(label).inc()
            return OTHER
        known.add(value)
        return value
