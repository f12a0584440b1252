"""Ranks runs for review, by a logistic model that benchmarks/risk_weights.py fits."""

from math import exp

from agentotel.model.finding import Finding, Severity

BIAS = -2.0
WEIGHTS = {"errors": 3.0, "warnings": 0.5}


def features(findings: list[Finding], signals: dict[str, float] | None) -> dict[str, float]:
    rules = {(finding.rule, finding.severity) for finding in findings}
    errors = sum(severity is Severity.ERROR for _, severity in rules)
    return {"errors": errors**0.5, "warnings": (len(rules) - errors) ** 0.5, **(signals or {})}


def score(findings: list[Finding], signals: dict[str, float] | None) -> float:
    found = features(findings, signals)
    odds = exp(BIAS + sum(weight * found.get(name, 0) for name, weight in WEIGHTS.items()))
    return round(odds / (1 + odds), 4)
