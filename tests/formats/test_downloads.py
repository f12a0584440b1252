"""Traces as Jaeger, Tempo and Grafana hand them out."""

import base64
import io
import json
import tracemalloc

import pytest

from agentotel.formats.otlp import jaeger, otlp_json
from tests.formats.reading import read_file
from tests.formats.samples import CHAT, ROOT, TRACE, chat_span, jaeger_trace, otlp, root_span


def read(document, **options):
    data = json.dumps(document, **options).encode()
    return list(read_file("f", io.BufferedReader(io.BytesIO(data))))


def reference(kind, span_id, trace_id=TRACE):
    return {"refType": kind, "traceID": trace_id, "spanID": span_id}


@pytest.mark.parametrize(
    ("references", "parent"),
    [
        ([reference("FOLLOWS_FROM", ROOT), reference("FOLLOWS_FROM", "77" * 8)], ROOT),
        ([reference("FOLLOWS_FROM", "77" * 8), reference("CHILD_OF", ROOT)], ROOT),
        ([reference("FOLLOWS_FROM", ROOT, trace_id="99" * 16)], None),
        ([reference("CHILD_OF", ROOT, trace_id="99" * 16)], None),
    ],
)
def test_a_jaeger_parent_is_told_from_links(references, parent):
    trace = jaeger_trace()
    trace["spans"][1]["references"] = references
    span = jaeger.read(trace)[1]
    assert (span.span_id, span.parent_id) == (CHAT, parent)


def batches(spell_id):
    def respelled(span):
        keys = span.keys() & {"traceId", "spanId", "parentSpanId"}
        return span | {key: spell_id(span[key]) for key in keys if span[key]}

    return otlp(respelled(root_span()), respelled(chat_span()))["resourceSpans"]


def in_base64(identifier):
    return base64.b64encode(bytes.fromhex(identifier)).decode()


def grafana_download():
    text = json.dumps({"batches": batches(lambda identifier: identifier.lstrip("0"))})
    text = text.replace('"scopeSpans"', '"instrumentationLibrarySpans"')
    return json.loads(text.replace('"scope"', '"instrumentationLibrary"'))


@pytest.mark.parametrize(
    "download",
    [
        pytest.param(grafana_download(), id="Grafana"),
        pytest.param({"batches": batches(in_base64)}, id="API 1"),
        pytest.param({"trace": {"resourceSpans": batches(in_base64)}, "metrics": {}}, id="API 2"),
    ],
)
def test_a_tempo_download_gives_the_spans_that_were_sent(download):
    assert read(download) == [otlp_json.read(otlp(root_span(), chat_span()))]


def test_a_bad_tempo_download_is_named():
    [problem] = read({"batches": [1]})
    assert "Tempo trace" in problem.cause


def test_a_small_indented_file_takes_little_memory():
    tracemalloc.start()
    try:
        [spans] = read(otlp(root_span()), indent=2)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert [span.span_id for span in spans] == [ROOT]
    assert peak < 16 * 2**20
