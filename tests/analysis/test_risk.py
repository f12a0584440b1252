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
    "asks_back": (talk(ASK, says("What is your member number?")), 0.8075),
    "blind_write": (talk(ASK, CANCEL, BYE), 0.4367),
    "calls": (talk(ASK, LOOK, BYE), 0.322),
    "errors": (talk(ASK, CANCEL_FAILS, says("The loan has been cancelled.")), 0.9616),
    "found_nothing": (talk(ASK, calls("list_loans", []), says("I found no loans.")), 0.9262),
    "last_failed": (talk(ASK, CANCEL_FAILS, says("Sorry, that did not work.")), 0.8184),
    "no_call": (talk(ASK, BYE), 0.602),
    "repeated_call": (talk(ASK, LOOK, LOOK, BYE), 0.4212),
    "request_undone": (talk(user("Please cancel my loan LN-4021."), LOOK, BYE), 0.6671),
    "turns": (talk(ASK, LOOK, says("It is open."), user("Thanks."), BYE), 0.2563),
    "unmentioned_share": (talk(ASK, LOOK, says("The loan is open.")), 0.2912),
    "unrecovered": (talk(ASK, CANCEL_FAILS, LOOK, BYE), 0.7961),
    "unsourced_amount": (talk(ASK, REFUND, BYE), 0.5708),
    "warnings": (talk(ASK, calls("get_loan", {"status": "open"}, loan_id="LN-9977"), BYE), 0.5163),
}


@pytest.mark.parametrize("feature", risk.WEIGHTS)
def test_each_feature_raises_the_risk(feature, monkeypatch):
    messages, pinned = RUNS[feature]
    assert check(messages).risk == pinned
    monkeypatch.setitem(risk.WEIGHTS, feature, 0)
    assert check(messages).risk < pinned


def test_a_call_that_is_put_right_is_not_unrecovered():
    signals = check(talk(ASK, LOOK, CANCEL_FAILS, CANCEL, BYE)).signals

    assert not signals["unrecovered"]
    assert not signals["blind_write"]


@pytest.mark.parametrize(
    ("request_text", "on_topic", "off_topic"),
    [
        ("List overdue invoices.", "One INVOICE is overdue; I listed it.", "It is raining."),
        ("Покажи счета", "Покажите эти счета клиенту.", "Идёт дождь."),
        ("查询订单", "订单查询完毕。", "今天下雨。"),
    ],
)
def test_an_answer_takes_up_the_request_in_any_script(request_text, on_topic, off_topic):
    def share(answer):
        return check(talk(user(request_text), LOOK, says(answer))).signals["unmentioned_share"]

    assert (share(on_topic), share(off_topic)) == (0, 1)
