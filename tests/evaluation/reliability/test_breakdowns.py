import pytest

from tests.evaluation.reliability.records import measured, messages, record, records

LOOK, OTHER = ("look", {"id": "A"}), ("look", {"id": "B"})


def partings(passing, failing):
    runs = [record(calls=calls) for calls in passing]
    runs += [record(outcome=False, calls=calls, id="bad") for calls in failing]
    (task,) = measured(runs)["unsteady"]
    return task["partings"]


@pytest.mark.parametrize(
    ("passing", "failing", "call", "difference"),
    [
        (["abc"], "axc", 2, "tool"),
        (["abc", "axy"], "axc", 3, "tool"),
        (["abc"], "ab", 3, "stopped"),
        (["ab"], "abc", 3, "continued"),
        (["ab", "abc"], "ab", 3, "answer"),
        ([["a", LOOK]], ["a", OTHER], 2, "arguments"),
        ([[("pay", {"sum": -1})]], [("pay", {"sum": -2})], 1, "arguments"),
        ([[LOOK, "b"]], [(*LOOK, "Error: down"), "b"], 1, "result"),
        ([[("f", {"a": 1, "b": 2}), "b"]], [("f", {"b": 2.0, "a": 1}), "x"], 2, "tool"),
        ([[LOOK, "b"], [OTHER, "b"]], [("look", {"id": "C"}), "x"], 2, "tool"),
        (
            [[("think", {"text": "I had better look the order up"}), "b"]],
            [("think", {"text": "Let me see what the order says"}), "x"],
            2,
            "tool",
        ),
    ],
)
def test_the_first_call_that_no_passing_trial_made(passing, failing, call, difference):
    (parting,) = partings(passing, [failing])
    assert (parting["call"], parting["difference"]) == (call, difference)


def test_a_parting_names_the_calls_and_the_place():
    early, late = partings([["a", LOOK]], [["a", OTHER], "x", "x"])
    assert (early["call"], early["runs"]) == (1, ["bad", "bad"])
    assert (late["failing"], late["passing"]) == ('look({"id":"B"})', ['look({"id":"A"})'])
    assert late["message_index"] == 3


def test_steady_tasks_have_no_parting():
    assert measured(records("a", "11") + records("b", "00"))["unsteady"] == []


def test_success_by_depth():
    runs = [record(calls="a"), record(calls="abcde"), record(outcome=False, calls="abcdef")]
    depths = [(d["label"], d["successes"], d["runs"]) for d in measured(runs)["by_depth"]]
    assert depths == [("1", 1, 1), ("5-6", 1, 2)]


def team(outcome, result):
    said = messages([("search", {}, result)], "planner")
    said += messages([("search", {"again": True}, result), "save"], "writer")
    return record("team", outcome) | {"messages": [{"role": "user", "content": "Hello."}, *said]}


def test_delegation_and_agents_that_fail_together():
    teams = [team(True, "fine"), team(False, "Error: down")] * 2
    result = measured(records("alone", "11110") + teams)
    assert [(g["label"], g["rate"]) for g in result["by_agents"]] == [("1", 0.8), ("2", 0.5)]
    (delegation,) = result["delegation"]
    assert delegation["independent_rate"] == pytest.approx(1 - 0.8**2)
    assert delegation["amplification"] == pytest.approx(0.5 / 0.36)
    (pair,) = result["coupling"]
    assert (pair["agents"], pair["shared_tools"]) == (["planner", "writer"], ["search"])
    assert (pair["shared_context"], pair["slipped_together"]) == (1, 2)
    assert pair["expected_together"] == 1


def test_amplification_needs_runs_of_one_agent():
    (delegation,) = measured([team(False, "fine")])["delegation"]
    assert (delegation["failure_rate"], delegation["amplification"]) == (1, None)
