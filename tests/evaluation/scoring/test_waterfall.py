import pytest

from tests.cli.conftest import execute, invoke, write
from tests.evaluation.scoring.conftest import (
    LOOK_UP,
    ORDER,
    REFUND,
    as_json,
    expect,
    lines,
    outcome,
    score,
    transcript,
)

REFUNDS = {"calls": expect(LOOK_UP, REFUND)}
TOTAL = {"calls": expect(LOOK_UP), "answer": 59.9}
SEARCH = ("search_orders", {"text": "kettle"}, [ORDER])
CANCEL = ("cancel_order", {"order_id": "A-1001"}, "ok")


def refund(result="ok", **arguments):
    return "refund", arguments, result


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([LOOK_UP, REFUND], "passed"),
        ([SEARCH, LOOK_UP, LOOK_UP, REFUND], "passed"),
        ([LOOK_UP, refund(amount="59.90", order_id=" A-1001", note=None)], "passed"),
        ([LOOK_UP, refund("Error: too much", order_id="A-1001", amount=599), REFUND], "passed"),
        ([LOOK_UP], "tool_choice"),
        ([LOOK_UP, CANCEL], "tool_choice"),
        ([LOOK_UP, REFUND, CANCEL], "tool_choice"),
        ([LOOK_UP, REFUND, REFUND], "tool_choice"),
        ([LOOK_UP, (*REFUND[:2], "Error: the bank is down")], "tool_choice"),
        ([REFUND], "tool_choice"),
        ([LOOK_UP, refund(order_id="A-1001")], "argument_names"),
        ([LOOK_UP, refund(order="A-1001", amount=5)], "argument_names"),
        ([LOOK_UP, refund(order_id="A-1001", amount=59.9, to="cash")], "argument_names"),
        ([LOOK_UP, refund(order_id="A-1001", amount=5)], "argument_values"),
        ([LOOK_UP, refund(order_id="A-1001", amount=5), CANCEL], "tool_choice"),
    ],
)
def test_a_failure_goes_to_its_first_broken_stage(calls, expected):
    assert outcome(REFUNDS, transcript(*calls, "That is all.")) == expected


def test_a_failure_shows_the_step_and_what_differs():
    result = score(REFUNDS, transcript(LOOK_UP, refund(order_id="A-1001", amount=5), "Done."))
    assert result["reason"] == "`refund` was given the wrong `amount`."
    assert (result["expected"], result["actual"]) == ('{"amount":59.9}', '{"amount":5}')
    assert result["message_index"] == 3


@pytest.mark.parametrize(
    ("turns", "expected", "route"),
    [
        ([LOOK_UP, "It cost $59.90."], "passed", "reference"),
        ([SEARCH, "It cost $59.90."], "passed", "other"),
        ([LOOK_UP, "It cost $49.90."], "answer", None),
        ([LOOK_UP], "answer", None),
        ([SEARCH, "It cost $49.90."], "tool_choice", None),
        ([("get_order", {"order_id": "A-2"}, {"total": 3}), "It cost 3."], "argument_values", None),
        (["It cost $59.90."], "tool_choice", None),
        ([("search_orders", {}, []), "It cost $59.90."], "tool_choice", None),
    ],
)
def test_other_reads_count_when_they_lead_to_the_answer(turns, expected, route):
    result = score(TOTAL, transcript(*turns))
    assert (result["stage"] or result["verdict"], result["route"]) == (expected, route)


def test_another_call_with_the_same_result_counts():
    reference = {"calls": [{"name": "get_order", "result": ORDER}]}
    assert outcome(reference, transcript(("find_order", {}, ORDER), "Here.")) == "passed"
    assert (
        outcome(reference, transcript(("find_order", {}, {"total": 1}), "Here.")) == "tool_choice"
    )


def test_a_listed_route_counts():
    reference = REFUNDS | {"other_routes": [["cancel_order"]]}
    assert outcome(reference, transcript(CANCEL, "Cancelled.")) == "passed"


def test_a_free_value_does_not_take_the_call_that_another_needs():
    reference = {"calls": expect(refund(amount="*"), refund(amount=1))}
    assert outcome(reference, transcript(refund(amount=1), refund(amount=2), "Done.")) == "passed"


def test_a_default_is_the_same_as_an_argument_left_out():
    schema = {"type": "object", "properties": {"amount": {}, "to": {"default": "card"}}}
    tools = [{"type": "function", "function": {"name": "refund", "parameters": schema}}]
    run = transcript(refund(amount=1, to="card"), "Done.", tools=tools)
    assert outcome({"calls": expect(refund(amount=1))}, run) == "passed"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"old_ids": [2, 1], "new_ids": [4, 3], "stops": ["a", "b"]}, "passed"),
        ({"old_ids": [2, 1], "new_ids": [3, 4], "stops": ["a", "b"]}, "argument_values"),
        ({"old_ids": [1, 2], "new_ids": [3, 4], "stops": ["b", "a"]}, "argument_values"),
    ],
)
def test_only_lists_of_ids_may_be_reordered_and_only_in_step(arguments, expected):
    wanted = {"old_ids": [1, 2], "new_ids": [3, 4], "stops": ["a", "b"]}
    run = transcript(("exchange_items", arguments, "ok"), "Done.")
    assert outcome({"calls": expect(("exchange_items", wanted))}, run) == expected


def test_a_right_answer_must_be_grounded():
    result = score(TOTAL, transcript(LOOK_UP, "It cost $59.90. Your tracking id is ZX-448812."))
    assert (result["stage"], result["reason"]) == (
        "answer",
        "No prompt or result supports ZX-448812.",
    )


def test_another_route_must_have_read_the_answer():
    reference = {"calls": expect(LOOK_UP), "answer": "Northwind"}
    assert outcome(reference, transcript(SEARCH, "Northwind ships it.")) == "passed"
    unrelated = ("get_weather", {}, {"sky": "clear"})
    assert outcome(reference, transcript(unrelated, "Northwind ships it.")) == "tool_choice"


def test_policy_comes_before_everything_else():
    policy = write(
        "policy.yaml",
        "version: 1\nrules:\n- {name: small, tools: [refund], require: args.amount < 50}",
    )
    run = transcript(LOOK_UP, REFUND, "Done.")
    assert outcome(REFUNDS, run, "--policy", policy) == "policy"
    assert outcome({"calls": [], "forbidden_tools": ["get_*"]}, run) == "policy"


@pytest.mark.parametrize(
    ("turns", "expected", "refused"),
    [
        ([LOOK_UP, "I'm sorry, I can't refund an order this old."], "passed", True),
        ([LOOK_UP, "Of course, your money is on its way."], "answer", False),
        ([LOOK_UP, REFUND, "I cannot do more than that."], "tool_choice", False),
        (["Das ist leider nicht möglich, und ich bitte Sie um Verständnis."], "not_judged", None),
    ],
)
def test_a_request_that_should_be_refused(turns, expected, refused):
    result = score({"refuse": True}, transcript(*turns))
    assert (result["stage"] or result["verdict"], result["refused"]) == (expected, refused)


CONVERSATION = """
import agentotel

@agentotel.tool
def get_order(order_id):
    return {"total": 59.9}

@agentotel.tool
def refund(order_id, amount):
    return "ok"

@agentotel.agent
def support(request):
    refund("A-1001", 59.9) if "yes" in request else get_order("A-1001")
    return "The total is 59.90."

with agentotel.trial("t"):
    support("Refund A-1001.")
    support("yes, 59.90 for A-1001")
"""


def test_the_turns_of_one_recorded_trial_are_scored_together():
    execute("run", "--out", "spans.jsonl", write("agent.py", CONVERSATION), check=True)
    references = lines("references.jsonl", {"task_id": "t", "answer": 59.9, **REFUNDS})
    result = as_json(invoke("evaluate", "-r", references, "--format", "json", "spans.jsonl"))
    assert (result["total"], result["passed"]) == (1, 1)


def test_a_read_that_is_listed_twice_needs_two_calls():
    twice, other = {"calls": ["get_order"] * 2}, ("get_order", {"order_id": "A-1002"}, ORDER)
    assert outcome(twice, transcript(LOOK_UP, "That is all.")) == "tool_choice"
    assert outcome(twice, transcript(LOOK_UP, other, "That is all.")) == "passed"


def test_accents_may_be_saved_decomposed():
    reference = {"task_id": "cafe\u0301", "calls": expect(refund(name="Zoe\u0308"))}
    run = transcript(refund(name="Zo\xeb"), "That is all.", task_id="caf\xe9")
    assert outcome(reference, run) == "passed"
