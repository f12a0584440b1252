"""Order, batching, duplicates and losses do not make findings come or go."""

import random
from dataclasses import replace

import pytest

from agentotel.analysis.engine import Analysis
from agentotel.formats import dialects
from agentotel.formats.spans.span import Span
from agentotel.runs import assembly
from agentotel.runs.assembly import Assembly
from agentotel.runs.reconcile import reconcile
from agentotel.runs.table import RunTable
from tests.dialects import support
from tests.dialects.support import EMITTERS, check, recordings_of, rules, scenario

SEEDS = range(2)


def scrambled(spans, seed):
    chance = random.Random(seed)
    mixed = spans + chance.sample(spans, len(spans) // 3)
    chance.shuffle(mixed)
    while mixed:
        size = chance.choice((1, 1, 2, 5))
        yield mixed[:size]
        mixed = mixed[size:]


def short(emitter):
    return [path for path in recordings_of(emitter) if scenario(path) != "healthy_long"]


def outcome(runs):
    return [(sorted(f.id for f in run.findings), run.unchecked, run.ending) for run in runs]


@pytest.mark.parametrize("emitter", EMITTERS)
def test_arrival_changes_nothing(emitter):
    for path in short(emitter):
        spans = support.spans(path)
        runs, findings = check([spans])
        for seed in SEEDS:
            for live in (False, True):
                other_runs, reported = check(scrambled(spans, f"{seed} {scenario(path)}"), live)
                assert outcome(other_runs) == outcome(runs), (path, seed, live)
                assert rules(reported) == rules(findings), (path, seed, live)


@pytest.mark.parametrize("emitter", EMITTERS)
def test_no_order_makes_a_healthy_run_fail(emitter):
    for path in recordings_of(emitter):
        if scenario(path) in ("healthy_long", "handoff"):
            assert check(scrambled(support.spans(path), 0), live=True)[1] == [], path


@pytest.mark.parametrize("limit", [45, 70, 100, 300, 800])
def test_a_length_limit_raises_no_false_alarm(limit):
    def capped(attributes):
        return {
            key: value[:limit] if isinstance(value, str) else value
            for key, value in attributes.items()
        }

    for emitter in EMITTERS:
        spans = [
            replace(
                s, attributes=capped(s.attributes), events=[(n, capped(a)) for n, a in s.events]
            )
            for s in support.spans(support.recording(f"{emitter}/healthy"))
        ]
        assert rules(check([spans])[1]) == [], emitter


@pytest.mark.parametrize("emitter", EMITTERS)
def test_spans_of_a_web_server_and_a_database_change_nothing(emitter):
    for path in short(emitter):
        spans = support.spans(path)
        if scenario(path) == "killed":
            continue
        trace_id = next(span.trace_id for span in reversed(spans) if span.parent_id)
        start, end = min(span.start for span in spans), max(span.end for span in spans)
        wrapped = [Span(trace_id, "a" * 16, None, "POST /chat", start - 1, end + 1, {})]
        for number, span in enumerate(spans, 1):
            wrapped.append(replace(span, trace_id=trace_id, parent_id=span.parent_id or "a" * 16))
            query = "SELECT", span.start, span.start + 1, {"db.system.name": "sqlite"}
            wrapped.append(Span(trace_id, f"{number:016x}", span.span_id, *query))
        # A hand-written loop has no agent, so only the trace's own root can say that it crashed.
        crashed = any(span.name == "handle_ticket" and span.failed for span in spans)
        wrapped[0].failed = crashed
        (run,), found = check([wrapped])
        assert rules(found) == rules(check([spans])[1]), path
        assert len(run.steps) == sum(not span.logged for span in wrapped)


def test_a_loop_is_reported_before_its_run_ends():
    for emitter in ("otel-langchain", "openinference-langchain", "vercel-ai", "strands"):
        table = RunTable()
        *before_root, _ = support.spans(support.recording(f"{emitter}/retry_loop"))
        updates = [table.add([dialects.read(span)], 0) for span in before_root]
        assert "repeated-call" in [f.finding.rule for update in updates for f in update.found]


def live_findings(spans):
    """Returns the ids of the findings that each span brought, when they come one at a time."""
    table = RunTable()
    updates = [table.add([dialects.read(span)], 0) for span in spans]
    return [[found.finding.id for found in update.found] for update in updates]


def as_they_ended(spans):
    return sorted(spans, key=lambda span: span.end or span.start)


@pytest.mark.parametrize("emitter", EMITTERS)
def test_sparing_replays_delays_no_finding(emitter, monkeypatch):
    recorded = [support.spans(path) for path in short(emitter)]
    recorded += list(map(as_they_ended, recorded))
    sparing = list(map(live_findings, recorded))
    # With a user's rules, each step is analysed at once and in its order.
    monkeypatch.setattr(Assembly, "_has_users_rules", True)
    assert sparing == list(map(live_findings, recorded))


@pytest.mark.parametrize(
    "emitter",
    [
        *("otel-openai-agents", "openinference-langchain", "langfuse-langchain"),
        *("google-adk-legacy", "vercel-ai-legacy"),
    ],
)
def test_a_healthy_run_is_not_replayed_for_each_late_span(emitter, monkeypatch):
    fed = []
    add = Analysis.add
    monkeypatch.setattr(Analysis, "add", lambda self, step: (fed.append(step), add(self, step)))
    spans = support.spans(support.recording(f"{emitter}/healthy_long"))
    live_findings(spans)
    assert len(fed) <= 3 * len({step.span_id for step in fed})


@pytest.mark.parametrize("emitter", ["otel-openai", "otel-openai-agents", "pydantic-ai"])
def test_a_healthy_run_is_not_put_in_order_for_each_span(emitter, monkeypatch):
    merged = []
    monkeypatch.setattr(assembly, "reconcile", lambda *a: (merged.append(a), reconcile(*a))[1])
    live_findings(as_they_ended(support.spans(support.recording(f"{emitter}/healthy_long"))))
    assert 1 <= len(merged) <= 3
