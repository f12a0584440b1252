"""How grave a slip is depends on what became of the call."""

import pytest

import agentotel
from tests.analysis.talk import calls, check, found, says, talk, tool, user
from tests.sdk.chats import ask, offer, request, result

ASK = user("Cancel loan LN-4021.")
RIGHT = calls("cancel_loan", "ok", loan_id="LN-4021")
SLIPS = {
    "invented-argument": calls("cancel_loan", "Error: no", loan_id="LN-7777"),
    "invalid-arguments": calls("cancel_loan", "Error: no"),
    "unknown-tool": calls("delete_loan", "Error: no", loan_id="LN-4021"),
}


@pytest.mark.parametrize("rule", SLIPS)
def test_a_slip_that_was_refused_and_put_right_is_a_warning(rule):
    assert found(check(talk(ASK, SLIPS[rule], RIGHT))) == [(rule, "warning")]


@pytest.mark.parametrize("rule", SLIPS)
def test_a_slip_that_was_never_put_right_is_an_error(rule):
    assert (rule, "error") in found(check(talk(ASK, SLIPS[rule])))


def test_an_invented_value_that_took_effect_stays_an_error():
    wrong = calls("cancel_loan", "ok", loan_id="LN-7777")
    assert found(check(talk(ASK, wrong, RIGHT))) == [("invented-argument", "error")]


def test_a_run_that_halts_on_an_invented_value_does_not_make_the_call(traced):
    agentotel.init(halt_on=["invented-argument"])
    cancelled = []

    @agentotel.tool
    def cancel_loan(loan_id: str) -> None:
        cancelled.append(loan_id)

    @agentotel.agent
    def desk():
        with agentotel.model_call("m", messages=ASK) as call:
            call.record(SLIPS["invented-argument"][0])
        cancel_loan("LN-7777")

    with pytest.raises(agentotel.RunHalted):
        desk()
    assert cancelled == []


def test_an_invented_value_is_an_error_once_a_write_uses_it_after_an_empty_look_up():
    look = calls("get_loan", [], loan_id="LN-7777")
    write = calls("cancel_loan", "ok", loan_id="LN-7777")
    assert found(check(talk(ASK, look))) == [("invented-argument", "warning")]
    assert ("invented-argument", "error") in found(check(talk(ASK, look, write)))


@pytest.mark.parametrize(
    ("asked", "documented", "is_invented"),
    [
        ("Cancel my loan.", {"description": "An id such as LN-1000."}, True),
        ("Cancel loan 1000.", {"description": "An id such as LN-1000."}, False),
        ("Cancel my loan.", {"description": "The house account's loan is LN-1000."}, False),
        ("Cancel my loan.", {"description": "Such as LN-1000.", "enum": ["LN-1000"]}, False),
        ("Cancel my loan.", {"examples": ["LN-1000"], "default": "LN-1000"}, False),
    ],
)
def test_an_example_in_a_schema_is_no_source_for_a_write(asked, documented, is_invented):
    cancel = tool("cancel_loan", loan_id="string")
    cancel["function"]["parameters"]["properties"]["loan_id"] |= documented
    run = check(talk(user(asked), calls("cancel_loan", "ok", loan_id="LN-1000")), [cancel])
    assert found(run) == [("invented-argument", "error")] * is_invented


@pytest.mark.parametrize(
    ("reply", "severity"),
    [
        ('{"name": "get_loan", "arguments": {"loan_id": "LN-4021"}}', "warning"),
        ('{"name": "cancel_loan", "arguments": {"loan_id": "LN-4021"}}', "error"),
        ('{"name": "get_loan", "arguments": {"loan_id": "LN-4021"}}\nObservation: open', "error"),
    ],
)
def test_a_call_written_as_text_is_an_error_unless_it_only_reads(reply, severity):
    assert ("non-answer", severity) in found(check(talk(ASK, says(reply))))


def test_a_name_chosen_in_an_earlier_turn_is_the_agents_own_even_in_a_read(traced):
    tools = [offer("create_view"), offer("share_view")]
    tools[0]["function"]["annotations"] = {"readOnlyHint": True}
    messages = [
        {"role": "user", "content": "Make a view of late orders."},
        request("create_view", {"view_id": "late-7731"}),
        result("ok"),
        {"role": "assistant", "content": "It is ready."},
        {"role": "user", "content": "Share it."},
    ]
    with agentotel.agent("desk", input="Share it."):
        sharing = request("share_view", {"view_id": "late-7731"})
        ask(messages, sharing, tools)
        ask([*messages, sharing, result("ok")], "Done.", tools)
    assert traced.rules == []
