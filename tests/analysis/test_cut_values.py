"""What a limit on attributes cuts is unchecked, and never makes a finding."""

from dataclasses import replace
from functools import partial
from zlib import crc32

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

import agentotel
from agentotel.formats.dialects import payloads
from agentotel.formats.otlp import otlp_proto
from tests.analysis.cases import TRANSCRIPT_CASES
from tests.analysis.live_cases import SCENES, play, replay
from tests.dialects import support
from tests.dialects.support import check, rules

RUNS = [
    pytest.param(
        partial(replay, *case.transcript()),
        id=str(case),
    )
    for case in TRANSCRIPT_CASES
    # A sample that stays the same when a case is added.
    if crc32(str(case).encode()) % 6 == 0
]
RUNS += [
    pytest.param(partial(play, rule, broken), id=f"live-{rule}-{broken}")
    for rule in SCENES
    for broken in (True, False)
]


def exported(traced):
    return otlp_proto.read(ExportTraceServiceRequest.FromString(traced.exported()))


def cut_to(limit, span):
    attributes = {k: v[:limit] if isinstance(v, str) else v for k, v in span.attributes.items()}
    return replace(span, attributes=attributes)


def first_attributes(count, span):
    kept = dict(list(span.attributes.items())[:count])
    return replace(span, attributes=kept, dropped_attributes=len(span.attributes) - len(kept))


def last_attributes(count, span):
    kept = dict(list(span.attributes.items())[-count:])
    return replace(span, attributes=kept, dropped_attributes=len(span.attributes) - len(kept))


LIMITS = [partial(cut_to, limit) for limit in (8, 12, 16, 24, 33, 50, 77, 130, 250, 500)]
LIMITS += [partial(keep, n) for keep in (first_attributes, last_attributes) for n in (4, 7, 10, 13)]


@pytest.mark.parametrize("run", RUNS)
def test_a_limit_adds_no_finding_and_hides_none_behind_clean(traced, run):
    agentotel.init(detect=False, capture_content=True)
    run()
    spans = exported(traced)
    expected = set(rules(check([spans])[1]))
    for limit in LIMITS:
        runs, findings = check([list(map(limit, spans))])
        assert set(rules(findings)) <= expected, (limit.func.__name__, limit.args)
        if expected:
            assert {run.verdict for run in runs} != {"clean"}, (limit.func.__name__, limit.args)


@pytest.mark.parametrize("result", [{"log": "x " * 900, "id": "BK-7731"}, "x " * 900 + "BK-7731"])
@pytest.mark.parametrize(
    ("variable", "limit", "verdict"),
    [
        ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "777", "unchecked"),
        ("OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "1801", "unchecked"),
        ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "9", "unchecked"),
        ("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "2000", "clean"),
    ],
)
def test_the_standard_variables(traced, monkeypatch, result, variable, limit, verdict):
    monkeypatch.setenv(variable, limit)
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(traced.exporter))
    agentotel.shutdown()
    agentotel.init(tracer_provider=provider, detect=False, capture_content=True, strict=True)
    find_booking = agentotel.tool(name="find_booking")(lambda: result)
    cancel_booking = agentotel.tool(name="cancel_booking")(lambda booking_id: "cancelled")
    with agentotel.agent("desk", input="Cancel my booking.") as agent:
        find_booking()
        cancel_booking("BK-7731")
        agent.record(output="It is cancelled.")
    (run,), findings = check([exported(traced)])
    assert (findings, run.verdict) == ([], verdict)


def deep_cut(value, limit):
    if isinstance(value, dict):
        return {key: deep_cut(item, limit) for key, item in value.items()}
    if isinstance(value, list):
        return [deep_cut(item, limit) for item in value]
    return value[:limit] if isinstance(value, str) else value


@pytest.mark.parametrize("emitter", ["otel-openai-v2-logs", "otel-openai-events"])
@pytest.mark.parametrize("limit", [20, 24, 57])
def test_messages_in_log_records_cut_without_a_marker(emitter, limit):
    cut = [
        replace(span, events=[(name, deep_cut(fields, limit)) for name, fields in span.events])
        for span in support.spans(support.recording(f"{emitter}/healthy"))
    ]
    assert check([cut])[1] == []


@pytest.mark.parametrize("limit", [100, 128, 255, 300, 4095])
def test_prose_that_stops_at_a_usual_limit_is_taken_as_cut(limit):
    prose = "lorem ipsum " * 400
    assert payloads.seems_cut(prose[:limit])
    assert not payloads.seems_cut(prose[: limit - 2])
    assert not payloads.seems_cut(prose[: limit - 1] + ".")
