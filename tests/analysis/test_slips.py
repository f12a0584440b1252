"""How grave a slip is depends on what became of the call."""

import pytest

import agentotel
from tests.analysis.talk import calls, check, found, talk, user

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
