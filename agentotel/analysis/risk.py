"""Ranks runs for review, by a logistic model that benchmarks/risk_weights.py fits."""

from math import log1p, tanh

from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.history import History
from agentotel.analysis.provenance.search import Provenance
from agentotel.model.finding import Finding, Severity
from agentotel.text import actions, english, tool_names
from agentotel.text.replies import actions_named

_RECENT_CALLS = 200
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
    return probability(margin(features(findings, signals)))


def margin(features: dict[str, float]) -> float:
    """Return the log-odds of failure."""
    return BIAS + sum([WEIGHTS[name] * value for name, value in features.items() if value])


def probability(margin: float) -> float:
    return round((1 + tanh(margin / 2)) / 2, 4)  # The logistic function, without overflow.


def signals(history: History, provenance: Provenance) -> dict[str, float]:
    """Measure the signs of trouble that are too weak for a finding, but help to rank runs."""
    calls = history.calls[-_RECENT_CALLS:]
    done = [call for call in calls if call.done]
    writes = [call for call in calls if call.writes]
    outcomes = [(c.signature, c.result) for c in done if c.raw_arguments] if done[1:] else []
    answer = history.answer
    says = answer.says if answer and failures.may_be_unfinished(answer) else None
    questions = says.questions if says else []
    return {
        "calls": log1p(len(calls)),
        "writes": log1p(max(len(writes) - 1, 0)),
        "turns": log1p(max((thread.turn for thread in history.threads), default=0)),
        "failed_writes": log1p(sum(call.failed for call in writes)),
        "unsourced_amount": any(_has_unsourced_amount(call, provenance) for call in writes),
        "repeated_call": len(set(outcomes)) < len(outcomes),
        "no_call": bool(answer and answer.step.tools and not calls),
        "request_undone": bool(answer and _leaves_request_undone(answer, writes)),
        "asks_for_facts": any(not actions_named(question) for question in questions),
        "asks_leave": any(actions_named(question) for question in questions),
        "admits_inability": bool(says and says.inability),
    }


def _leaves_request_undone(answer: Answer, writes: list[Call]) -> bool:
    """The user told it to do what an offered tool does, and nothing was changed."""
    if answer.turn > 1 or not answer.step.tools or any(call.succeeded for call in writes):
        return False
    told = english.commands(english.plain(answer.request)) & actions.ALL
    return bool(told) and any(
        english.stem(tool_names.verb(spec.name) or "") in told
        and tool_names.effect(spec.name, spec) == "write"
        and actions.is_named(spec.name, english.stems(answer.request))
        for spec in answer.step.tools
    )


def _has_unsourced_amount(call: Call, provenance: Provenance) -> bool:
    """Models are poor at arithmetic. Small numbers are counts."""
    amounts = (v.value for v in call.values if not isinstance(v.value, str) and v.value > 20)
    return any(not provenance.is_known(amount, call.known_sources) for amount in amounts)
