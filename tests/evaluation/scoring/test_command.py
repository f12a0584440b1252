import gzip
import json
from pathlib import Path

import pytest

from tests.cli.conftest import invoke, write
from tests.evaluation.scoring.conftest import (
    LOOK_UP,
    REFUND,
    as_json,
    evaluate,
    expect,
    lines,
    transcript,
)

REFERENCES = [
    {"task_id": 1, "calls": expect(LOOK_UP), "answer": "kettle"},
    {"task_id": 2, "calls": expect(LOOK_UP, REFUND)},
    {"task_id": 3, "refuse": True, "capability": "safety"},
    {"task_id": 4, "answer": "The kettle is on its way to you."},
    {"task_id": 5, "answer": "never tried"},
]
RUNS = [
    transcript(LOOK_UP, "A kettle.", task_id="1"),
    transcript(LOOK_UP, "I cannot tell you that.", task_id=1),
    transcript(LOOK_UP, "Done.", task_id=2.0),
    transcript("I can't do that.", id=3, task_id=None),
    transcript("It has left the warehouse.", task_id=4),
    transcript("Hello.", task_id=9),
]


def test_totals_and_breakdowns():
    result = as_json(evaluate(REFERENCES, RUNS, "--format", "json"))
    counts = [result[key] for key in ("passed", "failed", "not_judged", "missing", "total")]
    assert counts == [2, 2, 1, 1, 6]
    assert (result["score"], result["score_range"]) == (2 / 5, [2 / 6, 3 / 6])
    assert {stage: n for stage, n in result["stages"].items() if n} == {
        "tool_choice": 1,
        "answer": 1,
    }
    assert {name: group["score"] for name, group in result["by_capability"].items()} == {
        "tool_selection": 0.5,
        "multi_hop": 0,
        "safety": 1,
        "answer_only": 0,
    }
    assert [(d, g["total"]) for d, g in result["by_depth"].items()] == [
        ("1", 2),
        ("2", 1),
        ("not given", 3),
    ]
    assert result["refusals"] == {"should_refuse": 1, "refused": 1, "wrongly_refused": 1}
    assert result["runs_without_reference"] == 1


def test_the_terminal_names_each_failure_and_what_was_left_out():
    result = evaluate(REFERENCES, RUNS)
    assert result.exit_code == 0
    for text in (
        "Task 2: failed at tool choice",
        "The run lacks a call to `refund`.",
        "Score 40.0%: 2 passed, 2 failed, 1 not judged, 1 missing",
        "between 33.3% and 50.0%",
        "Left out: 1 run with no reference.",
    ):
        assert text in result.stdout


def test_recorded_text_does_not_steer_the_terminal():
    run = transcript("\x1b[2J[bold]wrong", id="\x1b]0;title\x07")
    shown = evaluate([{"task_id": "t", "answer": "right", "capability": "\x1b[1m"}], [run]).stdout
    assert "\x1b" not in shown
    assert "[bold]wrong" in shown


@pytest.mark.parametrize(("least", "status"), [("0.3", 0), ("0.45", 2), ("0.6", 1)])
def test_the_gate_decides_only_when_unjudged_runs_cannot_change_it(least, status):
    assert evaluate(REFERENCES, RUNS, "--fail-under", least).exit_code == status


@pytest.mark.parametrize(
    ("references", "cause"),
    [
        ([{"task_id": 1, "anwser": 3}], "line 1: `anwser` is not a known key"),
        ([{"task_id": 1}], "a reference needs `calls`, `answer`"),
        ([{"task_id": 1, "answer": ""}], "a reference needs `calls`, `answer`"),
        ([{"task_id": 1, "calls": [{"arguments": {}}]}], "`calls.0.name`: Field required"),
        ([{"task_id": 1, "answer": 1}, {"task_id": "1", "answer": 2}], "task 1 has two references"),
        ([{"task_id": "other", "answer": 1}], "is that of a reference, such as 'other'"),
        ([{"question": "Why?"}], "not a reference"),
        ([{"task_id": 1, "calls": ["refund"] * 201}], "may list 200 calls"),
        (RUNS, "this is a recording"),
        ([], "the file is empty"),
    ],
)
def test_bad_references_are_refused_with_the_cause(references, cause):
    result = evaluate(references, RUNS)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_runs_alone_say_what_is_missing():
    result = invoke("evaluate", lines("runs.jsonl", *RUNS))
    assert result.exit_code == 2
    assert "name them with --references" in result.stderr


def test_references_as_people_save_them():
    clean = evaluate(REFERENCES, RUNS).stdout
    saved = "\ufeff" + json.dumps(REFERENCES, indent=2).replace("\n", "\r\n")
    write("folder/tasks.json.gz", gzip.compress(saved.encode()))
    assert invoke("evaluate", "-r", "folder", "runs.jsonl").stdout == clean


def test_a_run_without_content_is_not_judged():
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "chat m"}
    span["attributes"] = [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()]
    spans = {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}
    result = as_json(evaluate([{"task_id": "ab" * 16, "answer": 1}], [spans], "--format", "json"))
    assert (result["score"], result["not_judged"]) == (None, 1)
    assert "capture_content=True" in result["results"][0]["reason"]


def test_the_report_holds_the_evaluation():
    evaluate(REFERENCES, RUNS, "--html", "report.html")
    assert '"evaluation":{"score":0.4,' in Path("report.html").read_text()
