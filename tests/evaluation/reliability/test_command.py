import json
from pathlib import Path

import pytest

from agentotel.evaluation.reliability.result import METRICS
from agentotel.runs.files import Recordings
from tests.cli.conftest import invoke
from tests.evaluation.reliability.records import measured, record, records, save


def test_a_metric_without_its_data_is_null_and_says_what_it_needs():
    result = measured([record(task=None, outcome=None)] * 2)
    assert result["metrics"] == dict.fromkeys(METRICS)
    assert result["pass_hat_k"] == {"1": None}
    assert "`confidence`" in result["needs"]["P_cal"]
    assert "needs --policy" in invoke("reliability", "runs.jsonl").stdout


def test_labels_as_people_write_them():
    runs = [record(3, "Success", confidence="80%"), record("3", 0, variant=" Baseline")]
    result = measured([*runs, record(3.0, "PASS", confidence="0.8"), record(3, "")])
    assert (result["tasks"], result["by_task"][0]["successes"]) == (1, 2)
    assert result["metrics"]["P_brier"] == pytest.approx(0.96)


@pytest.mark.parametrize(
    "label", [{"outcome": "maybe"}, {"outcome": {}}, {"confidence": 85}, {"variant": "B"}]
)
def test_a_label_that_makes_no_sense_is_named_and_costs_only_its_run(label):
    file = save([record(), record(id="odd") | label])
    result = invoke("reliability", "--format", "json", file)
    assert result.exit_code == 2
    assert f"run odd is left out: `{next(iter(label))}` is" in result.stderr
    assert json.loads(result.stdout)["runs"] == 1
    assert invoke("analyze", file).exit_code == 0


@pytest.mark.parametrize(
    ("minimum", "status", "said"),
    [
        ("pass^2=0.5", 0, "0.5 meets 0.5"),
        ("PASS^2>=0.6", 1, "0.5 is below 0.6"),
        ("pass^5=0", 1, "needs 5 trials"),
        ("R_env=0", 1, "R_struct: undefined"),
        ("C_outt=0.5", 2, "no score named"),
        ("C_out=80", 2, "from 0 to 1"),
        ("C_out", 2, "SCORE=VALUE"),
    ],
)
def test_thresholds(minimum, status, said):
    result = invoke("reliability", "--min", minimum, save(records("a", "1110")))
    assert (result.exit_code, said in result.output) == (status, True)


def compared(before, after):
    files = "--baseline", save(before, "before.jsonl"), save(after)
    result = invoke("reliability", "--format", "json", "--fail-on-regression", *files)
    return result.exit_code, json.loads(result.stdout)["comparison"]


def test_a_real_fall_fails_the_build_and_a_rise_does_not():
    steady = records("b", "1111")
    good, bad = records("a", "1" * 10) + steady, records("a", "1" + "0" * 9) + steady
    status, comparison = compared(good, bad + records("new", "0"))
    assert (status, comparison["changes"]["pass^1"]["beyond_noise"]) == (1, True)
    assert comparison["changes"]["pass^1"]["after"] == pytest.approx(0.55)
    assert (comparison["other_tasks"], comparison["tasks"][0]["after"]["label"]) == (1, "a")
    assert "worse (p =" in invoke("reliability", "--baseline", "before.jsonl", "runs.jsonl").stdout
    status, comparison = compared(records("a", "0" * 8), records("a", "1" * 8))
    assert (status, comparison["changes"]["pass^1"]["beyond_noise"]) == (0, True)


def test_a_fall_that_chance_explains_is_not_called_worse():
    # Three successes and three failures split this evenly in 2 of 20 deals.
    status, comparison = compared(records("a", "111"), records("a", "000"))
    assert status == 1  # The gate cannot tell with so few trials.
    assert comparison["changes"]["pass^1"]["p_value"] == pytest.approx(0.1, abs=0.03)


def test_averages_of_different_metrics_are_not_compared():
    changes = compared(records("a", "11"), records("a", "11", confidence=0.1))[1]["changes"]
    assert ("consistency" in changes, "overall" in changes) == (True, False)


def test_sets_with_no_task_in_common_are_bad_input():
    assert compared(records("a", "1"), records("b", "1"))[0] == 2


def test_recorded_text_stays_text():
    task = "[red]\x1b[2J"
    runs = [record(task, calls=["\x1b[1m"]), record(task, False, calls=["x\x07"], id="\x1b[H")]
    shown = invoke("reliability", save(runs)).stdout
    assert r"[red]\x1b[2J: 1 of 2 passed" in shown
    assert not {"\x1b", "\x07"} & set(shown)


def tau_file(domain, rewards):
    task = {"instruction": "Be brief.", "actions": [{"name": "look", "kwargs": {"id": 1}}]}
    traj = [{"role": "system", "content": f"# {domain} Agent Policy"}, *record()["messages"]]
    entries = [
        {"task_id": 0, "trial": n, "reward": reward, "info": {"task": task}, "traj": traj}
        for n, reward in enumerate(rewards)
    ]
    crashed = {"task_id": 0, "trial": 9, "reward": 0.0, "info": {"error": "boom"}, "traj": []}
    Path(f"{domain}.json").write_text(json.dumps([crashed, *entries], indent=2))
    return f"{domain}.json"


def test_tau_bench_files_keep_their_domains_apart_and_count_crashes():
    files = tau_file("Airline", [1.0, 0.9999999, 0.5]), tau_file("Retail", [1.0])
    tasks = json.loads(invoke("reliability", "--format", "json", *files).stdout)["by_task"]
    counts = [(task["label"], task["successes"], task["runs"]) for task in tasks]
    assert counts == [("airline/0", 2, 4), ("retail/0", 1, 2)]


def test_a_tau_bench_run_keeps_its_reference_actions():
    crashed, run = Recordings([tau_file("Retail", [1.0])])
    assert [(a.name, a.arguments) for a in run.reference.actions] == [("look", '{"id":1}')]
    assert (crashed.reference, crashed.root.error_text) == (None, "boom")


def test_a_baseline_is_paired_by_domain():
    airline, retail = tau_file("Airline", [1.0]), tau_file("Retail", [1.0])
    result = invoke("reliability", "--format", "json", "--baseline", airline, airline, retail)
    assert json.loads(result.stdout)["comparison"]["shared_tasks"] == 1
    assert "the baseline has no" in invoke("reliability", "--baseline", airline, retail).stderr
