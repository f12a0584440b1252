"""Ranks runs for review, by a logistic model that benchmarks/risk_weights.py fits."""

from math import exp

from agentotel.model.finding import Finding, Severity

BIAS = -1.89
WEIGHTS = {
    "admits_inability": 0.87,
    "asks_for_facts": 0.33,
    "asks_leave": 0.8,
    "calls": 0.58,
    "errors": 2.71,
    "failed_writes": 0.2,
    "no_call": 1.47,
    "repeated_call": 0.66,
    "request_undone": 1.49,
    "turns": 0.23,
    "unsourced_amount": 0.35,
    "warnings": 0.3,
    "writes": 0.39,
}


def features(findings: list[Finding], signals: dict[str, float] | None) -> dict[str, float]:
    rules = {(finding.rule, finding.severity) for finding in findings}
    errors = sum(severity is Severity.ERROR for _, severity in rules)
    return {"errors": errors**0.5, "warnings": (len(rules) - errors) ** 0.5, **(signals or {})}


def score(findings: list[Finding], signals: dict[str, float] | None) -> float:
    found = features(findings, signals)
    odds = exp(BIAS + sum([WEIGHTS[name] * value for name, value in found.items() if value]))
    return round(odds / (1 + odds), 4)
