import gzip
import json
import re
from base64 import b64decode
from pathlib import Path

import pytest

from agentotel.report.html import runs, timeline
from tests.cli.conftest import execute, invoke, write
from tests.evaluation.scoring.conftest import lines, transcript
from tests.report.conftest import MARKUP, RUNS

EXAMPLES = Path(__file__).parents[2] / "examples"


def read(name="report.html"):
    """The report's entries, each with its timeline."""
    blocks = dict(re.findall(r' id="([\w-]+)">([^<]*)</script>', Path(name).read_text("utf-8")))
    entries = json.loads(blocks["data"])["runs"]
    for entry in filter(lambda entry: "pack" in entry, entries):
        pack, position = entry["pack"]
        entry |= json.loads(gzip.decompress(b64decode(blocks[f"pack-{pack}"])))[position]
    return entries


def report(*records):
    result = invoke("analyze", "--html", "report.html", lines("runs.jsonl", *records))
    assert result.exit_code == 0, result.stderr
    return read()


def arguments(entry, tool):
    calls = [call for row in entry["rows"] for call in row.get("calls", ()) if call["name"] == tool]
    (call,) = calls
    return {value["key"]: value for value in call["values"]}


def test_a_finding_is_on_its_step_and_each_value_points_at_its_source():
    entry = report(*RUNS)[1]
    (finding,) = [f for f in entry["findings"] if f["rule"] == "invented-argument"]
    assert (entry["rows"][finding["row"]]["place"], finding["tool"]) == ("#3", "refund")
    refund, look_up = arguments(entry, "refund"), arguments(entry, "get_order")
    assert (refund["order_id"]["basis"], refund["order_id"]["source"]) == ("nowhere", None)
    assert entry["rows"][refund["amount"]["source"][0]]["name"] == "get_order"
    assert entry["rows"][look_up["order_id"]["source"][0]]["kind"] == "user"
    assert entry["tools"] == [["get_order", 1, 0], ["refund", 1, 1]]


@pytest.mark.parametrize("script", ["plain_loop.py", "support_agent.py"])
def test_run_shows_each_call_and_result_once_with_or_without_tool_spans(script):
    result = execute("run", "--html", "report.html", EXAMPLES / script, "healthy")
    assert result.returncode == 0, result.stderr
    (entry,) = read()
    results = [row["name"] for row in entry["rows"] if row["kind"] in ("tool", "result")]
    assert results == ["get_order", "refund"]
    assert entry["tools"] == [["get_order", 1, 0], ["refund", 1, 0]]
    assert entry["rows"][arguments(entry, "refund")["amount"]["source"][0]]["name"] == "get_order"


def test_the_file_is_private_and_holds_no_recorded_markup():
    assert report(*RUNS)[2]["id"] == MARKUP
    assert "<img" not in Path("report.html").read_text("utf-8")
    assert Path("report.html").stat().st_mode & 0o077 == 0


def test_the_other_output_does_not_change():
    name = lines("runs.jsonl", *RUNS)
    plain = invoke("analyze", "--format", "json", name).stdout
    assert invoke("analyze", "--format", "json", "--html", "r.html", name).stdout == plain


@pytest.mark.parametrize(
    ("target", "cause"),
    [("first.jsonl", "would be replaced"), ("no/r.html", "no folder"), (".", "not a regular file")],
)
def test_a_bad_target_is_refused_before_any_work(target, cause):
    before = Path(lines("first.jsonl", *RUNS)).read_bytes()
    result = invoke("analyze", "--html", target, lines("second.jsonl", *RUNS))
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert Path("first.jsonl").read_bytes() == before


def test_an_earlier_report_survives_input_with_no_runs():
    write("report.html", "earlier")
    assert invoke("analyze", "--html", "report.html", write("bad.jsonl", "oops")).exit_code == 2
    assert Path("report.html").read_text() == "earlier"


def test_cuts_are_visible(monkeypatch):
    monkeypatch.setattr(runs, "_PACK_CHARACTERS", 1)
    monkeypatch.setattr(runs, "MAX_PACKED_BYTES", 1)
    first, second = report(transcript("x" * (timeline.MAX_TEXT + 5)), RUNS[1])
    assert first["rows"][-1]["texts"][0][1].endswith("[5 more characters are not in this report]")
    assert "rows" not in second
    assert second["verdict"] == "failed"


def test_a_finding_belongs_to_the_nearest_agent_around_it():
    def span(number, operation, **more):
        attributes = {"gen_ai.operation.name": operation, **more}
        return {
            "traceId": "ab" * 16,
            "spanId": f"{number:016}",
            "parentSpanId": f"{number - 1:016}" if number > 1 else "",
            "startTimeUnixNano": str(number),
            "endTimeUnixNano": str(10 - number),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
        }

    spans = [
        span(1, "invoke_agent", **{"gen_ai.agent.name": "triage"}),
        span(2, "invoke_agent", **{"gen_ai.agent.name": "refunds"}),
        span(3, "chat", **{"gen_ai.response.finish_reasons": "length"}),
    ]
    (entry,) = report({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    assert entry["agents"] == ["refunds", "triage"]
    assert {f["rule"]: f["agent"] for f in entry["findings"]}["cut-off-output"] == "refunds"


def test_a_finding_on_the_answer_counts_for_the_tool_that_it_names():
    failed = ("refund", {"order_id": "A-1001"}, "Error: the bank is down")
    tools = [{"type": "function", "function": {"name": "refund"}}]
    (entry,) = report(transcript(failed, "Done, I have refunded your order.", tools=tools))
    assert {f["rule"]: f["tool"] for f in entry["findings"]}["false-success"] == "refund"


def test_the_users_closing_words_come_last():
    said = [("user", "Hello"), ("assistant", "Hi"), ("user", "Goodbye")]
    (entry,) = report({"messages": [{"role": role, "content": text} for role, text in said]})
    assert [text for row in entry["rows"] for _, text in row["texts"]] == ["Hello", "Hi", "Goodbye"]
