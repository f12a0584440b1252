"""Ranks runs for review."""

from agentotel.analysis.history import History
from agentotel.model.finding import Finding, Severity


def score(findings: list[Finding], history: History | None) -> float:
    sound = 0.99 ** min(sum(call.failed for call in history.calls), 10) if history else 1.0
    for _, severity in {(finding.rule, finding.severity) for finding in findings}:
        sound *= 0.15 if severity is Severity.ERROR else 0.6
    return round(1 - sound, 4)
