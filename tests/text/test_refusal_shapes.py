"""Failures in the shapes that protocols and APIs give them, and their healthy look-alikes."""

import pytest

from agentotel.text.tool_names import effect
from agentotel.text.tool_results import call_failed, is_failure


@pytest.mark.parametrize(
    "result",
    [
        "java.io.IOException",
        "Faraday::TimeoutError: 30s",
        "ApiError 409: taken",
        "catalogue.client.ShelfNotFound: B12",
        "lendctl: error: no such branch",
        "9 FAILED_PRECONDITION: the copy is lent out",
        "423 Locked",
        '409 {"copy": ["is lent out"]}',
        '<?xml version="1.0"?><s:Envelope><s:Body><s:Fault><faultcode>s:Client</faultcode>',
        "<ErrorResponse><Error><Code>Throttling</Code></Error></ErrorResponse>",
        '{"jsonrpc": "2.0", "id": 3, "error": {"code": -32602, "message": "isbn"}}',
        '{"data": {"renewLoan": null}, "errors": [{"message": "on hold"}]}',
        '{"type": "/held", "title": "Held", "status": 409, "isbn": "1", "by": 2, "until": "May"}',
        '{"code": 9, "message": "the copy is lent out", "details": []}',
        '{"resourceType": "OperationOutcome", "issue": [{"severity": "fatal"}]}',
        '{"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}',
        '{"__type": "LimitExceededException", "message": "slow down"}',
        '{"code": "loan_held", "data": {"status": 409}}',
        '{"statusCode": 200, "body": "{\\"error\\": \\"held\\"}"}',
        '{"response": {"status": {"code": 503}}}',
        '{"ok": 0, "errmsg": "not primary"}',
    ],
)
def test_a_failure_from_any_tool(result):
    assert is_failure(result)


@pytest.mark.parametrize(
    "result",
    [
        '{"data": {"loan": {"due": "May"}, "fees": null}, "errors": [{"message": "fees"}]}',
        '{"resourceType": "OperationOutcome", "issue": [{"severity": "information"}]}',
        '{"code": 0, "message": "", "details": []}',
        '{"result": {"id": 4, "status": "failed", "job": "index", "took": 3}}',
        "ReadTimeout: 30",
        '201 {"copy": "C-4"}',
        "catalogue.main: started",
        '404: <li class="copy">',
        '409: {"copy": "C-4"},\n410: {"copy": "C-5"},',
    ],
)
def test_no_failure(result):
    assert not is_failure(result)


@pytest.mark.parametrize(
    "result",
    [
        '{"fieldErrors": [{"field": "isbn"}], "loan": null}',
        '{"data": {"renewLoan": {"loan": null, "userErrors": [{"message": "held"}]}}}',
        '[{"message": "held", "errorCode": "LOAN_HELD"}]',
        '{"errcode": 17}',
        '{"code": 7001, "message": "renewal rejected"}',
        '{"code": "renewal_limit_reached"}',
        '{"outcomeCode": "Denied"}',
        '{"loan": "L1", "declineReason": "fees"}',
        '{"status": "not_renewed"}',
        '{"reply": {"accepted": false}}',
        '{"renewed": false, "due": "May"}',
        '{"matchedCount": 0, "modifiedCount": 0}',
        '{"renewed": 0}',
        '{"renew": "denied", "rule": 4}',
        '{"renewable": false, "holds": 2}',
        '{"resultMsg": "No copies left"}',
        '{"loan_status": "No copies left"}',
        '{"trace_id": "7f3a", "message": "No copies left"}',
        "UPDATE 0",
        "false",
        "Sorry. The loan cannot be renewed.",
        "No copies left",
        "TOO_MANY_RENEWALS",
        '{"rc": "8", "text": "Renewal denied", "branch": "east"}',
    ],
)
def test_a_refused_write_may_be_the_data_of_a_look_up(result):
    assert call_failed(result, "renew_loan", "{}", "write")
    assert not call_failed(result, "get_loan", "{}", "read")


@pytest.mark.parametrize(
    "result",
    [
        '{"fieldErrors": [], "loan": {"due": "May"}}',
        '{"errcode": 0, "errmsg": "ok"}',
        '{"code": 0, "message": "no reminder"}',
        '{"matchedCount": 1, "modifiedCount": 0}',
        '{"renewed": 3, "errors": ["L4 is held"]}',
        '{"renewed": 2, "failed": 0}',
        '{"id": "L1", "member": {"status": "denied"}}',
        '[{"renewed": true}, {"renewed": false}]',
        '{"status": "renewed", "renewable": false}',
        '{"due": "May", "transferable": false}',
        "UPDATE 1",
        "Loan renewed: The Missing Invalid",
        "No fees due",
        "No further steps",
        "Reminder set for shelf full",
        "The loan is not overdue anymore",
        "You will not be reminded.",
        "ON_LOAN: due in June",
        "Paid in full",
        "LOAN_RENEWED: due in June",
        '{"receipt_id": "R-2", "message": "Fees cannot be waived"}',
        "New date set, not extendable",
        '{"due": "May", "hold_reason": "damaged"}',
        '{"due": "May", "fee_status": "unpaid"}',
        '{"slip_number": 88, "status": "unpaid"}',
        '{"status": "active", "renewable": false}',
        '{"renewed_until": "May", "renewable": false}',
        "404 overdue notices withdrawn",
        "503 MB in the archive",
    ],
)
def test_a_write_that_was_made(result):
    assert not call_failed(result, "renew_loan", "{}", "write")


@pytest.mark.parametrize(
    ("tool", "result", "failed"),
    [
        ("place_hold", '{"hold": null, "copies": 0}', True),
        ("place_hold", '{"holdNumber": null}', True),
        ("place_hold", '{"eligible": false, "fees": 12}', True),
        ("book_carrel", '{"booking": null, "next": "14:00"}', True),
        ("book_carrel", '{"code": "BK-2", "carrel": null}', False),
        ("place_hold", '{"queue_id": "Q-2", "hold": null}', False),
        ("place_hold", '{"queue": {"place": 2}, "hold": null}', False),
        ("post_message", '{"status": 200, "message": null}', False),
        ("place_hold", '{"status": "received", "hold_id": null}', False),
        ("submit_for_review", '{"review": null}', False),
        ("remove_hold", '{"hold": null}', False),
        ("revoke_card", '{"valid": false}', False),
    ],
)
def test_a_write_that_has_nothing_to_show(tool, result, failed):
    assert call_failed(result, tool, "{}", "write") is failed


def test_a_noun_makes_a_name_a_reads_only_after_a_verb_that_is_a_noun_too():
    assert effect("refund_policy", None) == "read"
    assert effect("create_policy", None) == "write"


def test_a_result_that_repeats_what_was_asked_for_is_no_refusal():
    assert not call_failed("Kiosk offline", "set_kiosk", '{"mode": "offline"}', "write")
    assert not call_failed('{"result": false}', "toggle_lamp", "{}", "write")
    assert not call_failed("Kiosk offline", "suspend_kiosk", "{}", "write")
    assert not call_failed("0 rows affected", "apply_sql", '{"sql": "create table a(b)"}', "write")


def test_the_reason_for_a_no_that_was_asked_for_is_no_refusal():
    result = '{"status": "denied", "reason": "not eligible"}'
    assert not call_failed(result, "update_waiver", '{"decision": "deny"}', "write")
    assert call_failed(result, "update_waiver", '{"decision": "grant"}', "write")


def test_a_restriction_is_what_a_restricting_tool_should_answer():
    assert not call_failed("The card is no longer valid.", "revoke_card", "{}", "write")
    assert call_failed("The card is no longer valid.", "renew_card", "{}", "write")
    assert call_failed("You cannot revoke this card.", "revoke_card", "{}", "write")


def test_a_tool_of_unknown_effect_is_refused_only_by_a_bare_state():
    assert call_failed('{"status": "declined"}', "top_up", "{}", None)
    assert not call_failed('{"id": "P-1", "status": "declined"}', "payment", "{}", None)


@pytest.mark.parametrize(
    ("tool", "result", "failed"),
    [
        ("get_import", '{"import_id": "I-2", "status": "failed", "error": "bad row"}', False),
        ("get_import_status", '{"status": "failed", "reason": "bad row"}', False),
        ("get_import", '{"request_id": "r1", "status": "failed", "error": "busy"}', True),
        ("get_import_status", '{"status": "error", "message": "busy"}', True),
    ],
)
def test_a_look_up_may_find_that_something_else_failed(tool, result, failed):
    assert call_failed(result, tool, "{}", "read") is failed
