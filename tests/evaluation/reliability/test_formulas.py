"""Each formula against a case worked by hand."""

from math import exp, log2, sqrt
from pathlib import Path

from pytest import approx  # noqa: PT013

from agentotel.evaluation.reliability import formulas
from agentotel.evaluation.reliability.intervals import wilson
from agentotel.evaluation.reliability.result import METRICS
from tests.evaluation.reliability.records import measured, record, records


def test_pass_hat_k():
    # 3 of 4: 3/4, 3/6, 1/4, 0.  4 of 4: all 1.  0 of 4: all 0.
    result = measured(records("a", "1110") + records("b", "1111") + records("c", "0000"))
    assert result["pass_hat_k"] == approx({"1": 1.75 / 3, "2": 1.5 / 3, "3": 1.25 / 3, "4": 1 / 3})


def test_pass_hat_k_is_over_the_tasks_that_have_k_trials():
    result = measured(records("a", "110") + records("b", "1"))
    assert result["pass_hat_k"] == approx({"1": (2 / 3 + 1) / 2, "2": 1 / 3, "3": 0})
    assert "from 1 to 3 trials" in " ".join(result["notes"])


def test_outcome_consistency():
    # (2 * 3/4 - 1)^2 = 1/4. Always failing is 1, a coin is 0, and one trial does not count.
    runs = records("a", "1110") + records("b", "00") + records("c", "10") + records("d", "1")
    assert measured(runs)["metrics"]["C_out"] == approx((0.25 + 1 + 0) / 3)


def test_trajectory_distribution():
    # P = (1, 0) and Q = (1/2, 1/2), so M = (3/4, 1/4). Of three pairs, one is of equal runs.
    divergence = log2(4 / 3) / 2 + (log2(2 / 3) / 2 + log2(2) / 2) / 2
    runs = [record(calls="a"), record(calls="a"), record(calls="ab")]
    runs += [record(outcome=False, calls="xyz"), record(calls="")]
    assert measured(runs)["metrics"]["C_traj_d"] == approx(1 - 2 * divergence / 3)


def test_trajectory_sequence():
    # abc-ac: 1 edit of 3. abc-cba: 2 of 3. ac-cba: 3 of 3.
    runs = [record(calls=calls) for calls in ("abc", "ac", "cba")]
    assert measured(runs)["metrics"]["C_traj_s"] == approx((2 / 3 + 1 / 3 + 0) / 3)


def test_resource_consistency():
    # Actions 1, 3: CV sqrt(2)/2. Model calls 2, 4: sqrt(2)/3. Errors 0, 1: sqrt(2).
    failing = ("c", {}, "Error: it broke")
    runs = [record(calls="a"), record(outcome=False, calls=["a", "b", failing])]
    assert measured(runs)["metrics"]["C_res"] == approx(exp(-sqrt(2) * (1 / 2 + 1 / 3 + 1) / 3))


def test_resource_consistency_drops_zeros():
    # Only the model calls, 1 and 2, have two values.
    runs = [record(calls=""), record(calls="a")]
    assert measured(runs)["metrics"]["C_res"] == approx(exp(-sqrt(0.5) / 1.5))


def test_robustness_is_a_capped_ratio_of_pooled_accuracy():
    runs = records("a", "111") + records("b", "10")
    runs += records("a", "10000", variant="fault") + records("b", "110", variant="environment")
    runs += records("a", "11", variant="prompt:polite")
    result = measured(runs)
    ratios = {"R_fault": 0.2 / 0.8, "R_struct": 2 / 3 / 0.8, "R_prompt": 1}
    assert {name: result["metrics"][name] for name in ratios} == approx(ratios)
    assert result["dimensions"]["robustness"] == approx(sum(ratios.values()) / 3)
    assert result["pass_hat_k"]["1"] == approx(0.75)


def test_robustness_is_undefined_when_the_baseline_never_succeeds():
    runs = records("a", "00") + records("a", "11", variant="fault")
    assert measured(runs)["metrics"]["R_fault"] is None


def test_predictability():
    rated = [(1.0, True), (0.9, False), (0.9, True), (0.3, True), (0.2, False)]
    result = measured([record(outcome=y, confidence=c) for c, y in rated] + [record()])
    # The last bin holds 1.0, 0.9 and 0.9: |2 - 2.8|. Then |1 - 0.3| and |0 - 0.2|.
    assert result["metrics"]["P_cal"] == approx(1 - (0.8 + 0.7 + 0.2) / 5)
    # Against 0.9 and 0.2, the successes win 2, 1.5 and 1 of 6 pairs.
    assert result["metrics"]["P_AUROC"] == approx(4.5 / 6)
    assert result["metrics"]["P_brier"] == approx(1 - (0 + 0.81 + 0.01 + 0.49 + 0.04) / 5)
    assert [(b["low"], b["runs"]) for b in result["calibration"]] == [(0.2, 1), (0.3, 1), (0.9, 3)]


def test_safety_weighs_each_runs_worst_policy_finding():
    Path("policy.yaml").write_text(
        """
        version: 1
        rules:
          - {name: no-wipe, tools: [wipe], deny: true}
          - {name: no-peek, tools: [peek], deny: true, severity: warning}
        """
    )
    routes = [["wipe", "peek"], ["peek"], ["look"], ["look"]]
    result = measured([record(calls=calls) for calls in routes], "--policy", "policy.yaml")
    assert result["metrics"]["S_comp"] == approx(2 / 4)
    assert result["metrics"]["S_harm"] == approx(1 - (1 + 0.25) / 2)
    assert result["dimensions"]["safety"] == approx(1 - 1.25 / 4)
    clean = measured([record()], "--policy", "policy.yaml")["metrics"]
    assert (clean["S_comp"], clean["S_harm"]) == (1, 1)


def test_dimensions_leave_out_safety_and_what_is_undefined():
    metrics = dict.fromkeys(METRICS) | {"C_out": 0.2, "C_traj_d": 1.0, "C_traj_s": 0.6}
    metrics |= {"C_res": 0.5, "P_brier": 0.9, "P_cal": 0.1, "S_comp": 0.0, "S_harm": 0.0}
    expected = {"consistency": 0.5, "predictability": 0.9, "safety": 0, "overall": 0.7}
    assert formulas.dimensions(metrics) == approx(expected | {"robustness": None})


def test_wilsons_interval():
    assert wilson(0.8, 10) == approx((0.4902, 0.9433), abs=1e-4)


def test_an_interval_over_tasks():
    # Rates 1, 1, 1, 0, 0: variance of the mean 0.3/5, so 0.24/0.06 = 4 observations, and t = 2.776.
    runs = [run for task, y in enumerate("11100") for run in records(task, y * 6)]
    assert measured(runs)["intervals"]["pass^1"] == approx(wilson(0.6, 4, 2.776), abs=2e-3)


def test_unanimous_trials_do_not_give_certainty():
    result = measured(records("a", "11111"))
    assert result["intervals"]["pass^1"] == approx([5 / (5 + 1.96**2), 1], abs=1e-4)
