import asyncio
import json
import threading
from datetime import date
from pathlib import Path

import pytest

import agentotel
from agentotel.formats.otlp import otlp_json
from agentotel.sdk import runtime
from agentotel.testing import (
    Faults,
    Trial,
    add_fields,
    camel_case_keys,
    reorder_keys,
    run_trials,
    run_trials_async,
)
from tests.cli.conftest import invoke


@agentotel.tool(effect="read")
def get_order(order_id: str) -> dict:
    return {"order_id": order_id, "total_due": 5}


@agentotel.tool(effect="write", requires=[get_order])
def refund(order_id: str) -> str:
    return "refunded"


@agentotel.agent
def support(request: str) -> bool:
    if "hurry" not in request and get_order("A-1")["total_due"] != 5:
        return False
    return refund("A-1") == "refunded"


def attempt(trial):
    assert support(trial.prompt or "Refund A-1")
    trial.assert_order("get_order", "refund")


def test_assertions_on_calls_and_findings():
    with Trial() as trial:
        support("Refund A-1")
        get_order("the test's own")
    trial.assert_called("get_order", order_id="A-1")
    trial.assert_not_called("refund", order_id="A-2")
    trial.assert_no_findings()
    assert [call.name for call in trial.calls] == ["get_order", "refund"]
    assert [step.name for step in trial.steps] == ["support", "get_order", "refund"]
    assert runtime.active is None


@pytest.mark.parametrize(
    "assertion",
    [
        lambda trial: trial.assert_called("get_order"),
        lambda trial: trial.assert_called("refund", order_id="A-2"),
        lambda trial: trial.assert_not_called("refund"),
        lambda trial: trial.assert_order("refund", "refund"),
        lambda trial: trial.assert_no_findings(),
        lambda trial: trial.assert_no_findings("planning_error"),
        lambda trial: trial.assert_finding("repeated-call"),
    ],
)
def test_a_failed_assertion_prints_the_tree(assertion):
    with Trial() as trial:
        support("Refund A-1, hurry")
    trial.assert_finding("skipped-prerequisite")
    with pytest.raises(AssertionError, match=r"(?s)#2 tool refund.*skipped-prerequisite"):
        assertion(trial)


def test_an_assertion_cannot_pass_for_lack_of_a_run_or_by_a_typo():
    with Trial() as empty:
        pass
    with pytest.raises(AssertionError, match="no run was recorded"):
        empty.assert_no_findings()
    with Trial() as trial:
        thread = threading.Thread(target=support, args=["Refund A-1"])
        thread.start()
        thread.join()
    with pytest.raises(ValueError, match="no kind or rule"):
        trial.assert_no_findings("planing_error")


def test_each_variant_is_run_k_times_and_scored():
    trials = run_trials(
        attempt,
        4,
        prompt="Refund A-1",
        paraphrases=["Pay A-1 back", "Refund A-1, hurry"],
        faults=1.0,
        changes=[reorder_keys, add_fields, add_fields, camel_case_keys],
    )
    scores = {name: estimate.value for name, estimate in trials.reliability.scores.items()}
    assert [scores[n] for n in ("pass^4", "R_prompt", "R_fault", "R_struct")] == [1, 0.5, 0, 0.75]
    trials.require({"pass^4": 1, "R_prompt": 0.5})
    with pytest.raises(AssertionError, match=r"(?s)7 of 16 failed.*Prompt: .*hurry.*Injected"):
        trials.require()
    trials.save("runs.jsonl")
    assert Path("runs.jsonl").stat().st_mode & 0o077 == 0
    saved = json.loads(invoke("reliability", "--format", "json", "runs.jsonl").stdout)
    assert saved["metrics"] == pytest.approx({name: scores[name] for name in saved["metrics"]})


def test_faults_follow_their_seed_and_their_options():
    def injected(seed, faults):
        trials = run_trials(attempt, 12, faults=faults, seed=seed).trials
        return [trial.perturbations for trial in trials]

    assert injected(1, 0.5) == injected(1, 0.5) != injected(2, 0.5)
    assert {kind for hit in injected(0, 1.0) for _, kind in hit} == {"error", "timeout", "empty"}
    only = injected(0, Faults(1, kinds="timeout", tools="refund"))
    assert only == [[]] * 12 + [[("refund", "timeout")]] * 12


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"faults": 1.0}, "no fault was injected"),
        ({"changes": True}, "no result was changed"),
        ({"prompt": "a", "paraphrases": ["b"]}, "no paraphrase was used"),
    ],
)
def test_a_perturbation_that_never_reached_the_agent_fails_the_gate(options, said):
    trials = run_trials(lambda trial: True, 2, **options)
    with pytest.raises(AssertionError, match=said):
        trials.require({"pass^1": 1})


def test_changes_keep_json_text_and_leave_the_original_alone():
    original = {"a_b": [{"c_d": 1, "e": 2}]}
    assert camel_case_keys(original) == {"aB": [{"cD": 1, "e": 2}]}
    assert reorder_keys(json.dumps(original)) == '{"a_b":[{"e":2,"c_d":1}]}'
    assert list(add_fields(original)) == ["_meta", "a_b"]
    assert original == {"a_b": [{"c_d": 1, "e": 2}]}


def test_an_answer_is_not_taken_for_a_verdict():
    with pytest.raises(TypeError, match="returned a str"):
        run_trials(lambda trial: "I could not do it")
    assert runtime.active is None


@agentotel.tool
async def search(word: str) -> list:
    await asyncio.sleep(0)
    return [word]


@agentotel.agent
async def finder(word: str) -> bool:
    return await search(word) == [word]


async def test_async_agents_and_tools():
    trials = await run_trials_async(lambda trial: finder("x"), 6, faults=1.0)
    assert [(r.label, r.rate) for r in trials.reliability.by_variant] == [
        ("baseline", 1),
        ("fault", 0),
    ]


async def test_overlapping_trials_see_only_their_own_runs():
    async def one(word):
        with Trial(word) as trial:
            await finder(word)
        return [call.arguments for call in trial.calls]

    assert await asyncio.gather(one("a"), one("b")) == [[{"word": "a"}], [{"word": "b"}]]


def test_outcomes_recorded_through_the_sdk_reach_the_command_without_content(traced):
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

    for number, request in enumerate(["Refund A-1", "Refund A-1, hurry"]):
        with agentotel.trial("refund", number) as trial:
            support(request)
            support(request)
            trial.record(outcome=number == 0, confidence=0.5)
    with pytest.raises(KeyError), agentotel.trial("refund", 2):
        raise KeyError
    assert b"A-1" not in traced.exported()
    Path("spans.jsonl").write_bytes(otlp_json.line(encode_spans(traced.spans)))
    result = json.loads(invoke("reliability", "--format", "json", "spans.jsonl").stdout)
    assert (result["runs"], result["pass_hat_k"]["1"]) == (3, pytest.approx(1 / 3))
    assert result["metrics"]["P_brier"] == 0.75
    assert [depth["label"] for depth in result["by_depth"]] == ["0", "2", "4"]
    assert len(invoke("analyze", "--format", "json", "spans.jsonl").stdout.splitlines()) == 5


def test_a_trial_leaves_the_applications_tracing_as_it_was(traced):
    run_trials(attempt, 1).require()
    assert runtime.active.recorder is None
    assert traced.span("invoke_agent support").attributes["agentotel.run.attribute.trial"] == 0
    assert b"A-1" not in traced.exported()


def test_agents_in_spans_share_tools_and_context():
    def team(trial):
        with agentotel.agent("workflow"):
            for name, order in (("clerk", "A-1"), ("auditor", "A-2")):
                with agentotel.agent(name):
                    get_order("A-1")
                    get_order(order)

    (pair,) = run_trials(team, 2).reliability.coupling
    assert (pair.agents, pair.shared_tools) == (("auditor", "clerk"), ["get_order"])
    assert pair.shared_context == 0.5


def test_a_killed_trial_fails_and_the_tests_own_calls_are_not_the_agents():
    def checked(trial):
        refund("the test's own")
        support("Refund A-1")
        get_order("the test's own")

    trials = run_trials(checked, 2, task="t")
    killed = trials.trials[1]
    killed.spans = [span for span in killed.spans if span.name.startswith("execute_tool")][:3]
    trials.save("runs.jsonl")
    result = json.loads(invoke("reliability", "--format", "json", "runs.jsonl").stdout)
    assert result["pass_hat_k"]["1"] == 0.5
    assert "Trials that never finished, taken as failures: 1." in result["notes"]
    Path("tasks.jsonl").write_text('{"task_id": "t", "calls": ["get_order", "refund"]}')
    scored = invoke("evaluate", "--format", "json", "-r", "tasks.jsonl", "runs.jsonl")
    reasons = [each["reason"] for each in json.loads(scored.stdout)["results"]]
    assert sorted(reasons) == ["", "The run never finished."]


def test_tasks_that_nobody_named_are_not_merged_into_one():
    first, second = (run_trials(lambda trial: True, 1) for _ in range(2))
    with pytest.raises(ValueError, match="task="):
        first + second
    assert (first + run_trials(lambda trial: False, 1, task="other")).reliability.tasks == 2


def test_assertions_take_arguments_as_the_code_passed_them():
    with Trial() as trial, agentotel.agent("support"):
        refund(("A-1", date(2024, 5, 20)))
    trial.assert_called("refund", order_id=("A-1", date(2024, 5, 20)))
    with pytest.raises(TypeError, match="the tool's name"):
        trial.assert_not_called(refund)


def test_options_in_the_wrong_form():
    assert len(run_trials(attempt, 1, changes=reorder_keys).trials) == 2
    with pytest.raises(ValueError, match="rate of faults"):
        run_trials(attempt, 1, faults="0.2")
    with pytest.raises(ValueError, match="name each score"):
        run_trials(attempt, 1).require(0.9)
