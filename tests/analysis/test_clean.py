"""A run is clean only when its request, results and answer were seen, in whatever form."""

import json

import pytest

from agentotel.analysis import recorded
from agentotel.analysis.engine import Analysis
from agentotel.formats import transcript
from agentotel.model.run import Ending

USER = {"role": "user", "content": "Cancel loan LN-4021."}
CLAIM = "Your loan has been cancelled."


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": name, "function": function}]}


def result(name, text):
    return {"role": "tool", "tool_call_id": name, "content": text}


def saying(content):
    return {"role": "assistant", "content": content}


CANCEL = calling("cancel_loan", loan_id="LN-4021")
WORKED = result("cancel_loan", '{"status": "cancelled"}')
FAILED = result("cancel_loan", '{"error": "the ledger is locked"}')
ANSWERS = {
    "final_result": [calling("final_result", message=CLAIM)],
    "one type of a union": [calling("final_result_Receipt", receipt={"notes": [CLAIM]})],
    "acknowledged": [calling("final_answer", answer=CLAIM), result("final_answer", "Noted.")],
    "a class as a tool": [calling("LoanOutcome", summary=CLAIM)],
    "JSON": [saying(json.dumps({"message": CLAIM, "confidence": 0.93}))],
    "a flag": [saying('{"success": true, "loan": "LN-4021"}')],
}


def check(*messages):
    names = {call["id"] for message in messages for call in message.get("tool_calls", ())}
    tools = [{"name": name, "parameters": {"type": "object"}} for name in names]
    record = {"messages": list(messages), "tools": tools}
    return recorded.check_transcript("run", transcript.read(record, "run").steps)


@pytest.mark.parametrize("form", ANSWERS)
def test_an_answer_given_as_data_is_the_answer(form):
    assert check(USER, CANCEL, WORKED, *ANSWERS[form]).verdict == "clean"
    failed = check(USER, CANCEL, FAILED, *ANSWERS[form])
    assert [finding.rule for finding in failed.findings] == ["false-success"]


def test_an_answer_through_a_tool_ends_its_turn():
    thanks = {"role": "user", "content": "Thanks."}
    run = check(USER, CANCEL, FAILED, *ANSWERS["acknowledged"], thanks, saying("Goodbye."))
    assert [(f.rule, f.message_index) for f in run.findings] == [("false-success", 3)]


def test_a_run_whose_root_never_came_may_end_on_its_answer():
    messages = [USER, CANCEL, WORKED, *ANSWERS["a class as a tool"]]
    *steps, _ = transcript.read({"messages": messages}, "run").steps
    analysis = Analysis()
    for step in steps:
        analysis.add(step)
    assert analysis.close("run", steps[0], Ending.SILENT).findings == []


def test_structured_output_that_admits_the_failure_is_no_false_success():
    answer = calling("final_result", success=False, message="The ledger is locked.")
    assert "false-success" not in [f.rule for f in check(USER, CANCEL, FAILED, answer).findings]


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([USER], "no_answer"),
        ([USER, CANCEL, WORKED], "no_answer"),
        ([USER, CANCEL, saying(CLAIM)], "no_result"),
        ([saying("We open at nine.")], "no_request"),
        ([USER, WORKED, saying("Is there anything else?")], "fragment"),
        ([USER, saying([{"type": "audio", "audio": {}}])], "partial"),
    ],
)
def test_a_run_that_was_seen_in_part_is_unchecked(messages, reason):
    run = check(*messages)
    assert run.verdict == "unchecked"
    assert reason in run.unchecked.values()


@pytest.mark.parametrize(("second", "rules"), [("loans", []), ("cards", ["unresolved-failure"])])
def test_only_its_own_namespace_makes_a_failed_write_good(second, rules):
    def attempt(space, output):
        call = {"type": "function_call", "call_id": output, "namespace": space}
        call |= {"name": "cancel_loan", "arguments": '{"loan_id": "LN-4021"}'}
        return [call, {"type": "function_call_output", "call_id": output, "output": output}]

    tool = {"type": "function", "name": "cancel_loan", "parameters": {"type": "object"}}
    tools = [{"type": "namespace", "name": space, "tools": [tool]} for space in ("loans", "cards")]
    attempts = attempt("loans", FAILED["content"]) + attempt(second, WORKED["content"])
    record = {"messages": [USER, *attempts, saying(CLAIM)], "tools": tools}
    run = recorded.check_transcript("run", transcript.read(record, "run").steps)
    assert [finding.rule for finding in run.findings] == rules
    assert run.unchecked == {}
