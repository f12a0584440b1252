import json
from dataclasses import replace

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.trace import SpanKind

from agentotel.formats import dialects
from agentotel.formats.otlp import jaeger, otlp_json, otlp_proto
from agentotel.formats.spans.span import FormatError, Span
from tests.formats.samples import CHAT, ROOT, TRACE, chat_span, jaeger_trace, otlp, root_span


def test_both_encodings_read_what_the_stock_sdk_exports(traced):
    values = {"text": "é", "count": 2**40, "ratio": 0.5, "flag": False, "list": ["a", "b"]}
    tracer = traced.provider.get_tracer("emitter")
    with (
        pytest.raises(KeyError),
        tracer.start_as_current_span("outer") as outer,
        tracer.start_as_current_span("inner", kind=SpanKind.CLIENT, attributes=values),
    ):
        raise KeyError("lost")

    inner, root = spans = otlp_proto.read(otlp_proto.decode(traced.exported()))
    assert otlp_json.read(json.loads(otlp_json.line(encode_spans(traced.spans)))) == spans
    assert (inner.attributes, inner.client, inner.failed) == (values, True, True)
    assert inner.events[0][1]["exception.type"] == "KeyError"
    assert (inner.parent_id, root.parent_id) == (f"{outer.context.span_id:016x}", None)


def test_json_from_other_languages_is_read():
    """They write numbers for 64-bit integers, names for enums and ids in upper case."""
    written = chat_span() | {
        "traceId": TRACE.upper(),
        "parentSpanId": "0" * 16,
        "startTimeUnixNano": 5,
        "status": {"code": "STATUS_CODE_ERROR"},
        "attributes": [{"key": "n", "value": {"intValue": 7}}],
    }
    (span,) = otlp_json.read(otlp(written))
    assert (span.trace_id, span.parent_id, span.start) == (TRACE, None, 5)
    assert (span.failed, span.attributes) == (True, {"n": 7})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"traceId": "CvdlGRbNQ92ESOshHIAxnA=="}, "`traceId` must be 32 hex digits"),
        ({"spanId": None}, "`spanId` must be 16 hex digits"),
        ({"endTimeUnixNano": "-1"}, "out of OTLP's 64-bit range"),
        ({"attributes": {"a": 1}}, "wrong type"),
    ],
)
def test_a_bad_json_span_is_refused_with_the_cause(change, cause):
    with pytest.raises(FormatError, match=cause):
        otlp_json.read(otlp(chat_span() | change))


def test_bad_protobuf_is_refused_with_the_cause():
    with pytest.raises(FormatError, match="not an OTLP protobuf"):
        otlp_proto.decode(b"\xff\xff")
    (span,) = otlp_json.read(otlp(chat_span()))
    with pytest.raises(FormatError, match="trace id of 16 bytes"):
        otlp_proto.read(otlp_proto.write([replace(span, trace_id="ab")]))


def test_a_jaeger_download_gives_the_spans_that_were_sent():
    sent = otlp_json.read(otlp(root_span(), chat_span()))
    assert jaeger.read(jaeger_trace()) == [replace(span, scope="") for span in sent]


def test_jaeger_tags_and_logs_give_back_status_events_and_losses():
    trace = jaeger_trace()
    tags = {"error": True, "otel.status_description": "no", "otel.dropped_attributes_count": 3}
    trace["spans"][1]["tags"] += [{"key": key, "value": value} for key, value in tags.items()]
    trace["spans"][1]["logs"] = [{"fields": [{"key": "event", "value": "exception"}]}]
    span = jaeger.read(trace)[1]
    assert (span.span_id, span.parent_id, span.events[0][0]) == (CHAT, ROOT, "exception")
    assert (span.failed, span.status_message, span.dropped_attributes) == (True, "no", 3)


def test_a_bad_jaeger_trace_is_refused():
    with pytest.raises(FormatError, match="Jaeger trace"):
        jaeger.read({"spans": [{"traceID": "1"}]})


def test_a_bytes_value_in_a_content_attribute_is_read_as_text():
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.result": b"done"}
    step = dialects.read(Span("ab" * 16, "cd" * 8, None, "execute_tool run", 1, 2, attributes)).body
    assert "done" in step.output
