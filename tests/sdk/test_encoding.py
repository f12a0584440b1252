"""Our encoding decodes to the same request as the stock one."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import SpanLimits, TracerProvider
from opentelemetry.sdk.trace.id_generator import IdGenerator

import agentotel
from agentotel.sdk.export import encoding

CHECKOUT = Path(__file__).parents[2]
OLDEST = "1.36.0"

integers = st.integers(-(2**63), 2**63 - 1)
scalars = [st.text(), st.booleans(), integers, st.floats()]
usual_values = st.one_of(*scalars, *(st.lists(scalar, max_size=3) for scalar in scalars))
odd_values = st.sampled_from([None, b"\xff", 2**64, "\ud800", {"a": [1]}, ["a", None], [[1]]])
contexts = st.builds(
    trace.SpanContext,
    st.integers(1, 2**128 - 1),
    st.integers(1, 2**64 - 1),
    st.booleans(),
    st.just(trace.TraceFlags(trace.TraceFlags.SAMPLED)),
    st.sampled_from([[], [("a", "1")], [("a", "1"), ("b", "2")]]).map(trace.TraceState),
)


class DrawnIds(IdGenerator):
    def __init__(self, draw):
        self._draw = draw

    def generate_trace_id(self):
        return self._draw(contexts).trace_id

    def generate_span_id(self):
        return self._draw(contexts).span_id


@st.composite
def batches(draw, odd):
    """Spans of the real SDK. `odd` ones have what our own provider's never do."""
    values = usual_values | odd_values if odd else usual_values
    attributes = st.dictionaries(st.text(min_size=1), values, max_size=5)
    limits = SpanLimits(max_attributes=draw(st.integers(0, 5)), max_links=1 if odd else 2)
    options = {"span_limits": limits, "id_generator": DrawnIds(draw), "shutdown_on_exit": False}
    providers = [TracerProvider(**options) for _ in range(1 + odd)]
    tracers = [p.get_tracer(f"scope {n}", "1") for p in providers for n in range(1 + odd)]
    spans = []
    for _ in range(draw(st.integers(1, 3))):
        parent = trace.NonRecordingSpan(draw(contexts | st.just(trace.INVALID_SPAN_CONTEXT)))
        span = draw(st.sampled_from(tracers)).start_span(
            draw(st.text()),
            trace.set_span_in_context(parent),
            draw(st.sampled_from(trace.SpanKind)),
            draw(attributes),
            start_time=draw(st.integers(0, 2**63)),
        )
        for context in draw(st.lists(contexts, max_size=2)):
            span.add_link(context, draw(attributes))
        if odd and draw(st.booleans()):
            span.add_event("event", draw(attributes))
        code = draw(st.sampled_from(trace.StatusCode))
        span.set_status(code, draw(st.text()) if code is trace.StatusCode.ERROR else None)
        span.end(draw(st.integers(0, 2**63)))
        spans.append(span)
    return spans


@settings(max_examples=60, deadline=None, suppress_health_check=["too_slow"])
@given(batches(odd=False))
def test_our_own_spans_are_filled_in_place_as_the_stock_encoder_would(spans):
    assert encoding.fill(spans) == encode_spans(spans).SerializeToString()


@settings(max_examples=60, deadline=None, suppress_health_check=["too_slow"])
@given(batches(odd=True))
def test_any_other_spans_are_encoded_alike(spans):
    assert encoding.encode(spans) == encode_spans(spans).SerializeToString()


def test_a_field_that_a_later_encoder_writes_is_not_lost(monkeypatch):
    def later_encoder(spans):
        request = encode_spans(spans)
        for span in request.resource_spans[0].scope_spans[0].spans:
            span.flags |= 1
        return request

    monkeypatch.setattr(encoding, "stock_encode", later_encoder)
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("scope")
    spans = [tracer.start_span(name) for name in "ab"]
    for span in spans:
        span.end()
    assert later_encoder(spans) != encode_spans(spans)
    assert encoding.encode(spans) == later_encoder(spans).SerializeToString()


def test_a_long_batch_reads_as_one_request_with_every_span_in_order():
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("scope")
    spans = [tracer.start_span(str(number)) for number in range(100)]
    for span in spans:
        span.end()
    (expected,) = encode_spans(spans).resource_spans
    groups = ExportTraceServiceRequest.FromString(encoding.fill(spans)).resource_spans
    assert all(group.resource == expected.resource for group in groups)
    scopes = [scope for group in groups for scope in group.scope_spans]
    assert all(scope.scope.name == "scope" for scope in scopes)
    assert [span for scope in scopes for span in scope.spans] == list(expected.scope_spans[0].spans)


def exporter_module(receiver):
    transport = receiver.protocol.partition("/")[0]
    return import_module(f"opentelemetry.exporter.otlp.proto.{transport}.trace_exporter")


def export_one_span(receiver, export_to):
    export_to(receiver)
    agentotel.tool("t")(lambda: "ok")()
    assert agentotel.flush(20)
    assert receiver.names == ["execute_tool t"]


def test_our_exporter_uses_it_and_the_applications_do_not(receiver, export_to, monkeypatch):
    filled, fill = [], encoding.fill
    monkeypatch.setattr(encoding, "fill", lambda spans: filled.append(fill(spans)) or filled[-1])
    export_one_span(receiver, export_to)
    assert filled == receiver.bodies["traces"]
    assert exporter_module(receiver).encode_spans is encode_spans


@pytest.mark.slow
def test_all_this_holds_at_the_oldest_supported_version(tmp_path):
    assert f'"opentelemetry-sdk>={OLDEST[:-2]},' in (CHECKOUT / "pyproject.toml").read_text()
    oldest = [f"opentelemetry-{name}=={OLDEST}" for name in ("sdk", "exporter-otlp")]
    python = tmp_path / "bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for command in (
        [sys.executable, "-m", "venv", "--without-pip", tmp_path],
        [*pip, "install", "-q", "--no-compile", CHECKOUT, *oldest, "hypothesis", "pytest-asyncio"],
        [python, "-m", "pytest", "-q", __file__],
    ):
        subprocess.run(command, cwd=CHECKOUT, env=environment, check=True, timeout=600)
