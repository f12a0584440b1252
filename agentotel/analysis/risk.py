"""Ranks runs for review, by a logistic model that benchmarks/risk_weights.py fits."""

from math import log1p, tanh

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.history import History
from agentotel.analysis.provenance.search import Provenance
from agentotel.model.finding import Finding, Severity
from agentotel.text import actions, english, tool_names
from agentotel.text.patterns import regex

_RECENT_CALLS = 200
_ENDING_LENGTH = 300
_REQUEST_LENGTH = 400
_ANSWER_LENGTH = 3000
# The start of a word stands for all its forms. Other scripts are read two characters at a time.
_WORD_START = regex(r"\b[a-z\u00e0-\u052f]{4,5}|[^\x00-\u052f\W]{2}")
BIAS = -1.9
WEIGHTS = {
    "asks_back": 1.02,
    "blind_write": 0.49,
    "calls": 0.19,
    "errors": 2.67,
    "found_nothing": 0.75,
    "last_failed": 0.22,
    "no_call": 1.29,
    "repeated_call": 0.35,
    "request_undone": 1.44,
    "turns": 0.64,
    "unmentioned_share": 0.58,
    "unrecovered": 0.73,
    "unsourced_amount": 0.54,
    "warnings": 0.81,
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
    has_fruitless = any(call.failed or call.came_empty for call in done)
    writes = [call for call in calls if call.writes]
    outcomes = [(c.signature, c.result) for c in done if c.raw_arguments] if done[1:] else []
    last_of_each_tool = {call.name: call for call in done}
    answer = history.answer
    is_undone = bool(answer and _leaves_request_undone(answer, writes))
    is_stuck = not writes and (is_undone or has_fruitless or not calls)
    return {
        "calls": log1p(len(calls)),
        "turns": log1p(max((thread.turn for thread in history.threads), default=0)),
        "last_failed": bool(done and done[-1].failed),
        "unrecovered": any(call.failed for call in last_of_each_tool.values()),
        "found_nothing": bool(has_fruitless and answer and answer.found_nothing),
        "blind_write": bool(writes and writes[0] is history.calls[0]),
        "unsourced_amount": any(_has_unsourced_amount(call, provenance) for call in writes),
        "repeated_call": len(set(outcomes)) < len(outcomes),
        "no_call": bool(answer and answer.step.tools and not calls),
        "request_undone": is_undone,
        "asks_back": bool(is_stuck and answer and _asks_back(answer)),
        "unmentioned_share": _unmentioned_share(answer) if answer else 0,
    }


def _unmentioned_share(answer: Answer) -> float:
    """Return the share of the first request's words that its answer does not take up."""
    if answer.turn != 1:
        return 0  # A later message is often a bare yes or thanks.
    asked = set(_WORD_START.findall(answer.request[:_REQUEST_LENGTH].lower()))
    said = answer.text[:_ANSWER_LENGTH].lower()
    return len([word for word in asked if word not in said]) / max(len(asked), 1)


def _asks_back(answer: Answer) -> bool:
    """Whether the first reply has a question near its end."""
    ending = answer.text[-_ENDING_LENGTH:]
    return answer.turn == 1 and ("?" in ending or "\N{FULLWIDTH QUESTION MARK}" in ending)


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
