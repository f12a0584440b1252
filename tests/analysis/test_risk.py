"""Pins the risk of a small run for each feature, so that none can be lost unseen."""

import pytest

from agentotel.analysis import risk
from tests.analysis.talk import calls, check, says, talk, user

ASK = user("Please help with loan LN-4021.")
LOOK = calls("get_loan", {"status": "open"}, loan_id="LN-4021")
CANCEL = calls("cancel_loan", {"status": "cancelled"}, loan_id="LN-4021")
CANCEL_FAILS = calls("cancel_loan", {"error": "the database is locked"}, loan_id="LN-4021")
REFUND = calls("refund_fee", {"status": "refunded"}, loan_id="LN-4021", amount=73.5)
BYE = says("Goodbye.")

RUNS = {
    "admits_inability": (talk(ASK, LOOK, says("I could not find the loan.")), 0.3873),
    "asks_for_facts": (talk(ASK, LOOK, says("What is your member number?")), 0.2692),
    "asks_leave": (talk(ASK, LOOK, says("Shall I renew it?")), 0.3709),
    "calls": (talk(ASK, LOOK, BYE), 0.2094),
    "errors": (talk(ASK, CANCEL_FAILS, says("The loan has been cancelled.")), 0.8206),
    "failed_writes": (talk(ASK, CANCEL_FAILS, CANCEL, BYE), 0.3353),
    "no_call": (talk(ASK, BYE), 0.4352),
    "repeated_call": (talk(ASK, LOOK, LOOK, BYE), 0.3933),
    "request_undone": (talk(user("Please cancel my loan LN-4021."), LOOK, BYE), 0.5403),
    "turns": (talk(ASK, LOOK, says("It is open."), user("Thanks."), BYE), 0.2253),
    "unsourced_amount": (talk(ASK, REFUND, BYE), 0.2732),
    "warnings": (talk(ASK, calls("get_loan", {"status": "open"}, loan_id="LN-9977"), BYE), 0.2634),
    "writes": (talk(ASK, REFUND, CANCEL, BYE), 0.3839),
}


@pytest.mark.parametrize("feature", risk.WEIGHTS)
def test_each_feature_raises_the_risk(feature, monkeypatch):
    messages, pinned = RUNS[feature]
    assert check(messages).risk == pinned
    monkeypatch.setitem(risk.WEIGHTS, feature, 0)
    assert check(messages).risk < pinned
