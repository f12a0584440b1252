"""A score or a gate never says more than the runs can show."""

import json

from tests.cli.conftest import invoke
from tests.evaluation.reliability.records import measured, record, records, save


def gated(*arguments):
    result = invoke("reliability", "--format", "json", *arguments)
    return result.exit_code, json.loads(result.stdout)


def test_without_outcomes_effort_alone_gives_no_score():
    result = measured([record(outcome=None) for _ in range(5)])

    assert result["metrics"]["C_res"] == 1
    assert (result["dimensions"]["consistency"], result["dimensions"]["overall"]) == (None, None)


def test_the_success_rate_stands_beside_the_scores():
    shown = invoke("reliability", save(records("a", "000") + records("b", "000"))).stdout

    assert "Success rate 0.0% (0/6)" in shown
    assert "failing steadily also counts as consistent" in shown


def test_a_score_says_how_few_tasks_it_rests_on():
    runs = records("repeated", "11") + [record(f"task-{n}", n % 2 == 0) for n in range(9)]
    rests_on = measured(runs)["rests_on"]

    assert (rests_on["pass^2"], rests_on["overall"]) == (1, 1)
    assert "pass^1" not in rests_on
    assert "rests on 1 task" in invoke("reliability", "runs.jsonl").stdout


def test_a_gate_does_not_pass_when_runs_were_left_out():
    file = save([*records("t", "111"), record(outcome="crashed")])
    status, result = gated("--min", "pass^3=0.9", file, "missing.jsonl")

    assert (status, result["passed"]) == (2, False)
    assert "crashed" in result["left_out"][0]
    assert "missing.jsonl" in result["left_out"][1]


def test_too_few_trials_do_not_pass_for_no_regression():
    def regression(before, after):
        baseline = save(records("t", before), "before.jsonl")
        _, result = gated("--baseline", baseline, "--fail-on-regression", save(records("t", after)))
        (check,) = result["gate"]
        return check["passed"], check["detail"]

    assert regression("111", "000") == (False, "too few trials to tell")
    assert regression("11111", "11111") == (True, "nothing is worse beyond noise")


def test_what_got_worse_comes_first():
    before = records("t", "10" * 10, confidence=0.5)
    after = records("t", "1" * 20, confidence=0.05)
    result = measured(after, "--baseline", save(before, "before.jsonl"))

    falls = [c["after"] < c["before"] for c in result["comparison"]["changes"].values()]
    assert falls[0]
    assert falls == sorted(falls, reverse=True)
    assert not falls[-1]
