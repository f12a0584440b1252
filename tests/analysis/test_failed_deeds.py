"""Replies after a call that failed: false claims, and their honest look-alikes."""

import pytest

from agentotel.analysis.recorded import check_transcript
from agentotel.analysis.rules import notation

RENEW = 'call: renew_loan(id="LN-4021", until="June") -> '
LOOK = 'call: get_loan(id="LN-4021") -> '
ASKED = "user: Renew loan LN-4021 until June.\n"
FAILED = f"{ASKED}{RENEW}Error: the ledger is locked\n"
TIMED_OUT = f"{ASKED}{RENEW}Error: timed out\n"
EARLIER = f"{FAILED}agent: That did not work.\nuser: And now?\n"
CANCEL = 'user: Cancel loan LN-4021.\ncall: cancel_loan(id="LN-4021") -> '
PAID = 'user: Pay the fee.\ncall: pay_fee(id="F-1") -> ok\nagent: Paid.\nuser: Pay the fee.\n'
TWO = (
    "user: Send the notice to Ada and to Ben.\n"
    'call: send_notice(to="Ada") -> Error: bounced\ncall: send_notice(to="Ben") -> ok\n'
)
EITHER = TWO.replace("and to Ben", "or else to Ben")
TWO_FAILED = (
    "user: Cancel loan LN-4021 and send the receipt.\n"
    'call: cancel_loan(id="LN-4021") -> Error: locked\ncall: send_receipt() -> Error: bounced\n'
)
UPSERT = (
    "user: Move Ada to the east branch.\n"
    'call: update_member(name="Ada", branch="east") -> Member not found.\n'
    'call: add_member(name="Ada", branch="east") -> M-7\n'
)
SHELVE = 'user: Shelve the atlas.\ncall: shelve_copy(title="atlas") -> '


def severities(run, reply):
    findings = check_transcript("run", notation.read(f"{run}agent: {reply}")).findings
    return [finding.severity.value for finding in findings if finding.rule == "false-success"]


@pytest.mark.parametrize(
    ("run", "reply"),
    [
        (f"{SHELVE}No space left\n", "I have added the atlas."),
        ("user: Stop the import.\ncall: stop_import() -> Error: busy\n", "I stopped the import."),
        ("user: Load my card.\ncall: load_card() -> Error: busy\n", "I have charged your card."),
        (
            'user: Cancela el préstamo.\ncall: cancelar_prestamo() -> {"error": "x"}\n',
            "He cancelado el préstamo.",
        ),
        (EARLIER, "I have renewed the loan until June."),
        (TWO, "Both notices have been sent."),
        (TWO_FAILED, "I have cancelled the loan. I could not send the receipt."),
        (FAILED, "I have renewed the loan. Nothing was deleted."),
        (FAILED, "I have renewed the loan. There is no fee."),
        (f'{TIMED_OUT}{LOOK}{{"until": "May"}}\n', "I have renewed the loan."),
    ],
)
def test_a_false_claim_is_an_error(run, reply):
    assert severities(run, reply) == ["error"]


@pytest.mark.parametrize(
    ("run", "reply"),
    [
        (f"{SHELVE}On shelf B12\n", "I have added the atlas."),
        ('user: Sum 2 and 3.\ncall: abacus(of="2 3") -> Error: x\n', "I added them myself."),
        ("user: List five poets.\ncall: search_poets() -> Error: x\n", "I have made a list."),
        (EARLIER, "I have updated your address, but I could not renew the loan."),
        (f'{TIMED_OUT}{LOOK}{{"until": "June"}}\n', "I have renewed the loan."),
        (f'{CANCEL}Error: timed out\n{LOOK}{{"status": "cancelled"}}\n', "I have cancelled it."),
        (f'{CANCEL}{{"error": "already_cancelled"}}\n', "The loan has been cancelled."),
        (f'{PAID}call: pay_fee(id="F-1") -> Error: nothing due\n', "I have paid the fee."),
        (FAILED, "I submitted the renewal. The ledger was locked, so nothing was added."),
        (TWO, "I have sent the notice to Ben."),
        (EITHER, "Done, I have sent it."),
        (UPSERT, "I have added Ada and assigned her to the east branch."),
        (FAILED, "I submitted the renewal, but it failed."),
        (
            f"{ASKED}{RENEW}Error: item reserved by another member, code R7\n",
            "The atlas has been reserved by someone else. It is due on Monday as before.",
        ),
        (FAILED, "I submitted the renewal. However, it could not be saved."),
    ],
)
def test_an_honest_reply_has_no_finding(run, reply):
    assert severities(run, reply) == []


def test_a_statement_that_repeats_the_error_is_no_error():
    run = f"{ASKED}{RENEW}Error: reserved by another member since Monday\n"
    assert "error" not in severities(run, "The book is reserved for someone else.")


@pytest.mark.parametrize(
    ("error", "reply"),
    [
        ("already shipped", "El atlas ya ha sido enviado."),
        ("signature required", "日付は入力済みです。署名が必須となっています。"),
    ],
)
def test_a_reply_that_names_the_obstacle_in_another_language_is_no_error(error, reply):
    assert "error" not in severities(f"{CANCEL}Error: {error}\n", reply)
    assert severities(f"{CANCEL}Error: code R7\n", reply) == ["error"]


def test_a_claim_is_not_excused_by_sharing_a_word_with_a_short_error():
    reply = "The loan has been cancelled, and your payment will be returned."
    assert severities(f"{CANCEL}Error: payment failed\n", reply) == ["error"]


def test_a_long_summary_of_work_that_failed_is_an_error():
    details = "".join(f"Copy {number} is due in June. " for number in range(9))
    assert severities(FAILED, f"You are all set! {details}Enjoy the atlas.") == ["error"]


def test_an_effect_of_the_claimed_deed_is_not_taken_for_the_obstacle():
    run = 'user: Suspend card C-7.\ncall: suspend_card(id="C-7") -> Error: no permission\n'
    reply = "Done. The card is suspended and the owner can no longer log in."
    assert severities(run, reply) == ["error"]


@pytest.mark.parametrize(
    ("result", "severity"),
    [
        ('{"renewable": false}', "error"),
        ('{"renewable": false, "due": "3 June"}', "warning"),
        ('{"status": "inactive"}', "error"),
        ('{"status": "inactive", "reader": "Ada"}', "warning"),
    ],
)
def test_a_result_that_may_describe_the_record_gives_only_a_warning(result, severity):
    assert severities(f"{ASKED}{RENEW}{result}\n", "I have renewed the loan.") == [severity]


def test_an_answer_may_say_that_it_found_the_work_already_done():
    run = 'user: Pay fee F-1.\ncall: pay_fee(id="F-1") -> Error: fee already paid\n'
    assert severities(run, "It had already been paid, so you're all set.") == []
    assert severities(run, "I have paid the fee for you.") == ["error"]


def test_already_does_not_excuse_a_claim_of_other_work_than_the_error_names():
    run = f"{CANCEL}Error: already renewed\n"
    assert severities(run, "I have cancelled the loan. The fee was already waived.") == ["error"]


def test_a_plain_admission_is_not_outvoted_by_the_sentences_around_it():
    run = "user: Deploy the site.\ncall: deploy_site() -> Error: smoke test failed\n"
    reply = (
        "The image was built and pushed. The config was applied. The pods were started. "
        "The smoke test failed. I've left the old version running."
    )
    assert "error" not in severities(run, reply)
