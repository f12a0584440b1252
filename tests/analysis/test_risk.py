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
    "asks_back": (talk(ASK, says("What is your member number?")), 0.7716),
    "calls": (talk(ASK, LOOK, BYE), 0.3113),
    "errors": (talk(ASK, CANCEL_FAILS, says("The loan has been cancelled.")), 0.9299),
    "failed_writes": (talk(ASK, CANCEL_FAILS, CANCEL, BYE), 0.4143),
    "fruitless_share": (talk(ASK, calls("list_books", []), LOOK, BYE), 0.3762),
    "last_failed": (talk(ASK, CANCEL_FAILS, says("Sorry, that did not work.")), 0.7765),
    "no_call": (talk(ASK, BYE), 0.5884),
    "repeated_call": (talk(ASK, LOOK, LOOK, BYE), 0.4047),
    "request_undone": (talk(user("Please cancel my loan LN-4021."), LOOK, BYE), 0.6515),
    "turns": (talk(ASK, LOOK, says("It is open."), user("Thanks."), BYE), 0.347),
    "unsourced_amount": (talk(ASK, REFUND, BYE), 0.464),
    "warnings": (talk(ASK, calls("get_loan", {"status": "open"}, loan_id="LN-9977"), BYE), 0.4765),
}


@pytest.mark.parametrize("feature", risk.WEIGHTS)
def test_each_feature_raises_the_risk(feature, monkeypatch):
    messages, pinned = RUNS[feature]
    assert check(messages).risk == pinned
    monkeypatch.setitem(risk.WEIGHTS, feature, 0)
    assert check(messages).risk < pinned
