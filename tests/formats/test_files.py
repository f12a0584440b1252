import gzip
import io
import json
from codecs import BOM_UTF8

import pytest

from agentotel.formats import files
from agentotel.formats.files import Problem
from agentotel.formats.transcript import Transcript
from tests.formats.reading import read_file
from tests.formats.samples import CHAT, chat_span, jaeger_trace, lines, otlp, transcript

A, B = transcript("a"), transcript("b")


def read(data):
    return list(read_file("f", io.BufferedReader(io.BytesIO(data))))


def outcome(data):
    items = read(data)
    ids = [item.id for item in items if isinstance(item, Transcript)]
    return ids, [str(item) for item in items if isinstance(item, Problem)]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(gzip.compress(lines(A, B)), id="gzip"),
        pytest.param(gzip.compress(lines(A)) + gzip.compress(lines(B)), id="joined gzip"),
        pytest.param(lines(A, B).replace(b"\n", b"\r\n"), id="CRLF"),
        pytest.param(lines(A, B).replace(b"\n", b"\r"), id="CR"),
        pytest.param(lines(A, B).replace(b"\n", b""), id="no line ends"),
        pytest.param(b"\n \n" + lines(A, B).replace(b"\n", b"\n\n"), id="blank lines"),
        pytest.param(BOM_UTF8 + lines(A) + BOM_UTF8 + lines(B), id="byte-order marks"),
        pytest.param(lines([A, B]), id="array"),
        pytest.param(BOM_UTF8 + json.dumps([A, B], indent=2).encode(), id="indented array"),
        pytest.param((json.dumps(A, indent=1) + json.dumps(B, indent=1)).encode(), id="indented"),
        pytest.param(lines(A, B).replace(b', "tools"', b',\n\n  "tools"'), id="wrapped by hand"),
        pytest.param(lines(A, B).replace(b'"tools": [', b'"tools": [\n'), id="not indented"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert read(data) == read(lines(A, B))
    assert outcome(data) == (["a", "b"], [])


@pytest.mark.parametrize(
    "value",
    [otlp(chat_span()), {"result": otlp(chat_span())}, jaeger_trace(), {"data": [jaeger_trace()]}],
)
def test_spans_are_recognised_by_content(value):
    (spans,) = read(lines(value, {"resourceMetrics": []}))
    assert spans[-1].span_id == CHAT


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "f, line 1: the file is empty"),
        (BOM_UTF8 + b" \n\n", "f, line 1: the file is empty"),
        (b"[]", "f, line 1: there are no runs in it"),
        (b"\n\nname,age\n", "f, line 3: not JSON; expected OTLP JSON"),
        (b'{"name": "package"}', "f, line 1: not a recording: expected OTLP JSON"),
        (b"\x89PNG", "f, line 1: not UTF-8 text"),
        (b'{\n "id": "a",\n "messages": oops,\n "tools": []}', "f, line 3: not valid JSON at col"),
        (b'{\n "id": "a",\n "name": "caf\xe9"\n}', "f, line 3: not UTF-8 text"),
        (b'{"a":' * 100_000, "f, line 1: the JSON is nested too deeply"),
        (b"\x1f\x8b" + b"x" * 20, "f, line 1: cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_its_line_and_cause(data, problem):
    ids, problems = outcome(data)
    assert not ids
    assert problems[0].startswith(problem)


def test_a_cut_at_any_byte_is_called_a_cut_and_keeps_the_runs_before_it():
    last = lines(B | {"trial": -1.5e-30, "outcome": True, "note": "\x01"}).strip()
    for size in range(1, len(last)):
        assert outcome(lines(A) + last[:size]) == (["a"], ["f, line 2: the JSON is cut off"])


@pytest.mark.parametrize("damage", [lines(A)[:30], lines(A)[30:-1], b"Starting the agent"])
def test_a_damaged_line_costs_only_itself(damage):
    for before, line in ((b"", 1), (lines(A), 2)):
        ids, (problem,) = outcome(before + damage + b"\n\n" + lines(B))
        assert ids[-1] == "b"
        assert problem.startswith(f"f, line {line}: ")


def test_a_cut_array_keeps_its_whole_runs():
    data = json.dumps([A, B], indent=1).encode()
    for size, kept in ((-30, ["a"]), (-1, ["a", "b"])):
        ids, (problem,) = outcome(data[:size])
        assert ids == kept
        assert "cut off" in problem


def test_cut_gzip_keeps_its_whole_runs():
    ids, problems = outcome(gzip.compress(lines(A, B))[:-4])
    assert (ids, problems) == (["a", "b"], ["f, line 3: the gzip data is cut off"])


def test_a_long_foreign_file_gets_a_short_answer():
    _, problems = outcome(b"a,b\n" * 1000)
    assert problems[1:] == ["f: 999 more lines cannot be read"]


def test_input_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 2000)
    monkeypatch.setattr(files, "MAX_DOCUMENT_BYTES", 5000)
    long = transcript("long", question="x" * 6000)
    ids, (problem,) = outcome(lines(A, long, B))
    assert ids == ["a", "b"]
    assert problem.startswith("f, line 2: the line is longer than")
    assert "write one run per line" in outcome(json.dumps(long, indent=1).encode())[1][0]


def test_transcripts_are_read_one_at_a_time():
    source = io.BytesIO(lines(A) * 1000)
    stream = io.BufferedReader(source)
    assert next(read_file("f", stream)).id == "a"
    assert source.tell() < len(source.getvalue()) / 10
