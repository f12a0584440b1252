"""Other vendors' spans on the SDK's TracerProvider. The recordings are played through it."""

from contextlib import nullcontext
from dataclasses import replace

import pytest
from opentelemetry import trace

import agentotel
from agentotel.formats.otlp import otlp_proto
from agentotel.sdk.tracing.other_vendors import foreign_spans
from tests.dialects import support

# The SDK sees no log records, and closes each trace before it can meet another.
_UNPLAYABLE = ("otel-openai-events", "otel-openai-v2", "twice-openinference")
_PLAYABLE = [emitter for emitter in support.EMITTERS if not emitter.startswith(_UNPLAYABLE)]


def play(traced, path):
    recorded = [span for span in support.spans(path) if not span.logged]
    moments = [(span.start, -span.end, True, span) for span in recorded]
    moments += [(span.end, -span.start, False, span) for span in recorded]
    by_id, started = {span.span_id: span for span in recorded}, {}

    def start(span):
        if span.span_id not in started:
            parent = by_id.get(span.parent_id)
            context = trace.set_span_in_context(start(parent)) if parent else None
            tracer = traced.provider.get_tracer(span.scope)
            started[span.span_id] = tracer.start_span(span.name, context, start_time=span.start)
        return started[span.span_id]

    for *_, begins, span in sorted(moments, key=lambda moment: moment[:2]):
        live = start(span)
        if not begins:
            live.set_attributes(span.attributes)
            for event in span.events:
                live.add_event(*event)
            if span.failed:
                live.set_status(trace.StatusCode.ERROR, span.status_message)
            live.end(span.end)


def downstream(traced):
    """What a collector makes of the exported spans: the runs, and the findings that it adds."""
    spans = otlp_proto.read(otlp_proto.decode(traced.exported()))
    return support.check([[span] for span in spans], live=True)


@pytest.mark.parametrize("emitter", _PLAYABLE)
def test_the_sdk_finds_what_analyze_finds_and_a_collector_adds_nothing(traced, emitter):
    for path in support.recordings_of(emitter):
        if support.scenario(path) in ("killed", "healthy_long"):
            continue
        traced.exporter.clear()
        traced.findings.clear()
        play(traced, path)
        (whole,), expected = support.check(support.requests(path))
        assert sorted(traced.rules) == support.rules(expected), path
        (run,), added = downstream(traced)
        assert (added, support.rules(run.findings)) == ([], support.rules(expected)), path
        assert run.unchecked == whole.unchecked, path
    assert not foreign_spans._traces


@pytest.mark.parametrize("emitter", ["openinference-langchain", "google-adk-legacy", "twice-otel"])
@pytest.mark.parametrize("scenario", ["healthy", "invented_id", "false_success", "retry_loop"])
def test_inside_an_agent_of_ours_they_are_its_steps(traced, emitter, scenario):
    path = support.recording(f"{emitter}/{scenario}")
    with agentotel.agent("support"):
        play(traced, path)
    expected = support.rules(support.check(support.requests(path))[1])
    assert sorted(traced.rules) == expected
    (run,), added = downstream(traced)
    assert (added, support.rules(run.findings)) == ([], expected)


@pytest.mark.parametrize("in_agent", [False, True])
@pytest.mark.parametrize("detect", [False, True])
def test_a_call_that_we_trace_too_counts_once(traced, in_agent, detect):
    agentotel.init(detect=detect)
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.response.finish_reasons": ["length"],
    }
    theirs = traced.provider.get_tracer("vendor")
    with (
        agentotel.agent("support") if in_agent else nullcontext(),
        theirs.start_as_current_span("chat gpt-4o", attributes=attributes),
        agentotel.model_call("gpt-4o") as call,
    ):
        call.record("You will first need to", finish_reason="length")
    _, added = downstream(traced)
    assert traced.rules + support.rules(added) == ["cut-off-output"]


def test_with_detection_off_the_collector_owns_the_rules(traced):
    agentotel.init(detect=False)
    play(traced, support.recording("pydantic-ai/false_success"))
    assert traced.rules == []
    assert support.rules(downstream(traced)[1]) == ["false-success"]


def test_log_records_leave_the_rules_to_the_collector(traced):
    path = support.recording("otel-openai-events/false_success")
    spans = [
        replace(s, attributes=s.attributes | {"agentotel.run.checked": True})
        for s in support.spans(path)
    ]
    assert support.rules(support.check([spans])[1]) == ["false-success"]


def test_other_spans_are_left_as_they_are(traced):
    with traced.provider.get_tracer("web").start_as_current_span("GET /"):
        pass
    assert [dict(span.attributes) for span in traced.spans] == [{}]


def test_a_findings_span_has_no_content(traced):
    play(traced, support.recording("pydantic-ai/invented_id"))
    assert "ORD-7777" in traced.findings[0].evidence
    ours = [span for span in traced.spans if span.instrumentation_scope.name == "agentotel"]
    assert ours
    assert "ORD-7777" not in "".join(span.to_json() for span in ours)
