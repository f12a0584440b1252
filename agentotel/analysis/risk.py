"""Ranks runs for review, by a logistic model that benchmarks/risk_weights.py fits."""

from math import exp

from agentotel.model.finding import Finding, Severity

BIAS = -1.75
WEIGHTS = {
    "admits_inability": 1.02,
    "asks_for_facts": 0.52,
    "asks_leave": 0.87,
    "calls": 0.53,
    "errors": 2.68,
    "failed_writes": 0.24,
    "fruitless_lookup": 0.04,
    "no_call": 1.52,
    "repeated_call": 0.67,
    "turns": 0.2,
    "unsourced_amount": 0.35,
    "warnings": 0.3,
    "writes": 0.4,
}


def features(findings: list[Finding], signals: dict[str, float] | None) -> dict[str, float]:
    rules = {(finding.rule, finding.severity) for finding in findings}
    errors = sum(severity is Severity.ERROR for _, severity in rules)
    return {"errors": errors**0.5, "warnings": (len(rules) - errors) ** 0.5, **(signals or {})}


def score(findings: list[Finding], signals: dict[str, float] | None) -> float:
    found = features(findings, signals)
    odds = exp(BIAS + sum(weight * found.get(name, 0) for name, weight in WEIGHTS.items()))
    return round(odds / (1 + odds), 4)
