import json
import random
import sys
from pathlib import Path

import pytest

import agentotel
from tests.cli.conftest import invoke, runs, write


def transcript(number, failed, telling=True):
    """The failed runs use the archive, which no rule can know to be wrong."""
    chance = random.Random(number)
    uses_archive = failed if telling else chance.random() < 0.5
    tool = "search_archive" if uses_archive else "search_catalogue"
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Do you have books on zeppelins?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"shelf": "aviation"}'},
        {"role": "assistant", "content": "They are on the zeppelin shelf, under aviation."},
    ]
    outcome = "failure" if failed else "success"
    return {"id": f"run-{number}", "task_id": number // 2, "outcome": outcome, "messages": messages}


def write_runs(count, **options):
    lines = [json.dumps(transcript(n, n % 4 < 2, **options)) for n in range(count)]
    return write("runs.jsonl", "\n".join(lines))


def test_a_model_ranks_the_agents_own_failures_first_and_changes_no_finding():
    file = write_runs(80)
    result = invoke("calibrate", "--format", "json", "-o", "risk.json", file)
    report = json.loads(result.stdout)
    default = runs(invoke("analyze", "--format", "json", file))
    calibrated = runs(invoke("analyze", "--format", "json", "--risk-model", "risk.json", file))

    assert (report["auroc"], report["default_auroc"], report["groups"]) == (1, 0.5, 40)
    assert report["better"]
    assert not report["few_runs"]
    risks = {run["outcome"]: run["risk"] for run in calibrated}
    assert risks["failure"] > 0.5 > risks["success"]
    assert [run | {"risk": 0} for run in calibrated] == [run | {"risk": 0} for run in default]


def test_the_file_holds_no_readable_content():
    invoke("calibrate", "-o", "risk.json", write_runs(40))

    text = Path("risk.json").read_text()
    assert json.loads(text)["terms"]
    assert not any(word in text for word in ("zeppelin", "aviation", "archive"))


def test_it_says_when_it_has_few_runs_and_does_no_better():
    lines = [json.dumps(transcript(0, n % 2) | {"task_id": n}) for n in range(20)]
    same_runs = "\n".join(lines).replace("search_archive", "search_catalogue")
    shown = invoke("calibrate", "-o", "risk.json", write("runs.jsonl", same_runs)).stdout

    assert "too few runs" in shown
    assert "no better than the default" in shown


def test_a_task_is_never_tested_on_a_model_that_was_fitted_to_it():
    """Each task has a word of its own, which tells its outcome and nothing about other tasks."""
    records = []
    for task in range(40):
        word = "".join(random.Random(task).choices("abcdefghijklmnop", k=9))
        for trial in range(4):
            record = transcript(0, False) | {"id": f"{task}-{trial}", "task_id": task}
            record["outcome"] = "failure" if task % 2 else "success"
            record["messages"][-1]["content"] = word
            records.append(json.dumps(record))
    file = write("runs.jsonl", "\n".join(records))
    report = json.loads(invoke("calibrate", "--format", "json", "-o", "risk.json", file).stdout)

    assert report["auroc"] < 0.7


def test_many_failures_of_a_few_tasks_give_a_model_and_a_warning():
    records = [transcript(n, n < 40) | {"task_id": n // 10} for n in range(160)]
    file = write("runs.jsonl", "\n".join(map(json.dumps, records)))
    shown = invoke("calibrate", "-o", "risk.json", file).stdout

    assert "failures come from 4 tasks" in shown
    assert "too few runs" in shown
    assert Path("risk.json").exists()


def test_a_word_of_one_task_is_not_kept_however_often_the_task_was_run():
    def buckets(reply):
        records = [transcript(n, n % 2) | {"task_id": n // 8} for n in range(48)]
        for record in records[:8]:
            record["messages"][-1]["content"] += reply
        file = write("runs.jsonl", "\n".join(map(json.dumps, records)))
        invoke("calibrate", "-o", "risk.json", file)
        return set(json.loads(Path("risk.json").read_text())["terms"])

    assert buckets(" Goodbye, Mrs Okonkwo.") == buckets("")


def test_a_few_outcomes_do_not_overturn_a_finding():
    """Only one task has a finding, and it happened to succeed."""
    outcomes = enumerate(["success", "failure"] * 6)
    records = [transcript(n, False) | {"task_id": n, "outcome": end} for n, end in outcomes]
    records[0]["messages"][-1]["content"] = ""
    file = write("runs.jsonl", "\n".join(map(json.dumps, records)))
    invoke("calibrate", "-o", "risk.json", file)
    ranked = runs(invoke("analyze", "--format", "json", "--risk-model", "risk.json", file))

    assert max(ranked, key=lambda run: run["risk"])["run"] == "run-0"


def test_too_few_runs_are_refused_and_no_file_is_written():
    result = invoke("calibrate", "-o", "risk.json", write_runs(8))

    assert result.exit_code == 2
    assert "too few runs" in result.stderr
    assert not Path("risk.json").exists()


def test_a_recording_is_not_replaced_by_the_model():
    file = write_runs(40)
    before = Path(file).read_text()

    assert invoke("calibrate", "-o", file, file).exit_code == 2
    assert Path(file).read_text() == before


def test_without_scikit_learn_the_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "agentotel.evaluation.calibration", raising=False)
    monkeypatch.delattr("agentotel.evaluation.calibration", raising=False)
    monkeypatch.setitem(sys.modules, "sklearn.feature_extraction", None)

    assert "agentotel[calibrate]" in invoke("calibrate", "-o", "risk.json", write_runs(8)).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[1, 2]", "is not a risk model"),
        ('{"format": "agentotel-risk-model", "version": 2}', "has version 2"),
        ('{"format": "agentotel-risk-model", "version": 1, "bias": NaN}', "is not a risk model"),
    ],
)
def test_a_file_that_is_no_model_is_named(content, cause):
    result = invoke("analyze", "--risk-model", write("risk.json", content), write_runs(1))

    assert result.exit_code == 2
    assert cause in result.stderr


def test_the_sdk_ranks_its_runs_by_the_model(traced):
    invoke("calibrate", "-o", "risk.json", write_runs(80))
    agentotel.init(risk_model="risk.json")
    for name in ("search_archive", "search_catalogue"):
        with agentotel.agent("librarian", input="Do you have books on zeppelins?"):
            agentotel.tool(name=name)(lambda: {"shelf": "aviation"})()

    summaries = [span for span in traced.spans if span.name == "run summary"]
    failed, successful = (span.attributes["agentotel.run.risk"] for span in summaries)
    assert failed > successful + 0.3
