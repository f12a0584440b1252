"""Files in the shapes of VAKRA and tau-bench. The records are our own."""

import json

import pytest

from tests.cli.conftest import invoke, write
from tests.evaluation.scoring.conftest import LOOK_UP, REFUND, as_json, expect, transcript

QUESTION = "Which lighthouse is the tallest?"
SORT = ("sort_data", {"data_label": "$table.data_path$", "key_name": "height"})
OWN_SORT = ("sort_data", {"data_label": "retrieved_data_1", "key_name": "height"})
RETRIEVE = ("query_lighthouses", {"query": "tallest"})
RETRIEVERS_ONLY = "Only use retrievers for lighthouses, which is/are about towers by the sea."


def record(calls, answer, uuid="u1", responses=None, **more):
    sequence = {"tool_call": expect(*calls)} | ({"tool_response": responses} if responses else {})
    turn = {"turn_id": 1, "query": QUESTION, "answer": answer, "sequence": sequence}
    return {"uuid": uuid, "domain": "coast", "output": [turn], **more}


def submission(calls, answer, **more):
    return record(calls, answer, **{"status": "success", "error": "", "duration_s": 1.0, **more})


def vakra(truth, submitted, folder="truth"):
    write(f"{folder}/coast.json", json.dumps(truth, indent=2))
    write("submission/coast.json", json.dumps(submitted))
    write("submission/coast_tools.json", json.dumps([{"uuid": "u1", "shortlisted": []}]))
    result = invoke("evaluate", "-r", folder, "--format", "json", "submission")
    assert result.exit_code == 0, result.stderr
    return as_json(result)


def stage(truth, submitted):
    (only,) = vakra([truth], [submitted])["results"]
    return only["stage"] or only["verdict"]


@pytest.mark.parametrize(
    ("calls", "answer", "expected"),
    [
        ([OWN_SORT], "Skarv Point, at 71 m.", "passed"),
        ([("update_view", {})], "Skarv Point, at 71 m.", "passed"),
        ([OWN_SORT], "Skarv Point.", "answer"),
        ([("count_data", {})], "There are 9.", "tool_choice"),
        ([("sort_data", {"data_label": "h", "column": "height"})], "Holm.", "argument_names"),
        ([("sort_data", {"data_label": "h", "key_name": "age"})], "Holm.", "argument_values"),
    ],
)
@pytest.mark.parametrize("set_up", ["get_data", "initialize_active_data"])
def test_handles_and_the_runners_own_call_do_not_count(calls, answer, expected, set_up):
    truth = record([(set_up, {"tool_universe_id": "u1"}), SORT], [["Skarv Point", 71]])
    truth["output"][0]["sequence"] = [truth["output"][0]["sequence"]]
    assert stage(truth, submission(calls, answer)) == expected


def test_the_last_turn_and_the_last_duplicate_count_and_a_missing_record_is_wrong():
    truth = record([SORT], ["Skarv Point"])
    truth["output"].insert(0, record([], ["an earlier answer"])["output"][0])
    result = vakra(
        [truth, record([SORT], ["Holm"], uuid="u2")],
        [submission([], "No idea."), submission([OWN_SORT], "Skarv Point")],
        folder="capability_3_multihop_reasoning/output",
    )
    assert (result["passed"], result["missing"], result["score"]) == (1, 1, 0.5)
    assert list(result["by_capability"]) == ["multi_hop"]
    assert result["results"][0]["unchecked"][0].startswith("grounding")


@pytest.mark.parametrize(
    ("instructions", "reference", "calls", "expected"),
    [
        (RETRIEVERS_ONLY, RETRIEVE, [("query_lighthouses", {"query": "high"})], "passed"),
        (RETRIEVERS_ONLY, RETRIEVE, [RETRIEVE, OWN_SORT], "policy"),
        (
            "Only use retrivers for retail, which is/are about shops.",
            RETRIEVE,
            [OWN_SORT],
            "passed",
        ),
        (RETRIEVERS_ONLY, SORT, [OWN_SORT], "passed"),
        ("Do not use document retrievers for lighthouses.", SORT, [RETRIEVE], "policy"),
        (
            "On lighthouses, only use document retrievers. Do not use other tools.",
            RETRIEVE,
            [OWN_SORT],
            "policy",
        ),
    ],
)
def test_a_tool_policy_binds_only_on_its_topic(instructions, reference, calls, expected):
    truth = record([reference], ["Skarv Point"], additional_instructions=instructions)
    assert stage(truth, submission(calls, "Skarv Point")) == expected


def test_a_reference_that_declines_asks_for_a_refusal():
    truth = record([], ["I can not answer."])
    assert stage(truth, submission([RETRIEVE], "I couldn't find that in the sources.")) == "passed"
    assert stage(truth, submission([RETRIEVE], "Skarv Point")) == "answer"


def test_a_submission_that_crashed_fails():
    crashed = submission([], "", status="error", error="timed out", output=[])
    assert stage(record([SORT], ["Skarv Point"]), crashed) == "tool_choice"


def test_swapped_files_are_told_apart():
    name = write("coast.json", json.dumps([submission([], "x")]))
    assert "takes the ground truth" in invoke("evaluate", "-r", name, name).stderr


def test_tau_bench_files_hold_their_own_references():
    actions = [{"name": name, "kwargs": arguments} for name, arguments, _ in (LOOK_UP, REFUND)]
    info = {"task": {"actions": actions, "outputs": ["5990"], "instruction": "Get a refund."}}
    trials = [
        transcript("That is 5,990 cents.", REFUND, "Goodbye."),
        transcript(LOOK_UP, REFUND, "Goodbye."),
        transcript("That is 5,990 cents.", (*REFUND[:2], "Error: the order is locked"), "Sorry."),
    ]
    entries = [{"traj": [], "info": {"error": "rate limit"}}]
    entries += [{"traj": trial["messages"], "info": info} for trial in trials]
    entries = [{"task_id": 0, "trial": n, "reward": 0, **entry} for n, entry in enumerate(entries)]
    result = as_json(invoke("evaluate", "--format", "json", write("tau.json", json.dumps(entries))))
    assert {r["run"][-1]: r["stage"] for r in result["results"]} == {
        "0": "tool_choice",
        "1": None,
        "2": "answer",
        "3": "tool_choice",
    }
