"""Replies that claim a deed, and their honest look-alikes, after the same few runs."""

import pytest

from agentotel.analysis.recorded import check_transcript
from agentotel.analysis.rules import notation
from agentotel.text.refusals import write_was_refused

TOOLS = "tools: get_loan(id), cancel_loan(id), issue_refund(id), send_email(to), add_note(text)\n"
ASKED = TOOLS + "user: Cancel loan LN-4021 and refund me.\n"
LOOKED = ASKED + 'call: get_loan(id="LN-4021") -> {"fee": 12.4}\n'
CANCELLED = ASKED + 'call: cancel_loan(id="LN-4021") -> ok\n'
TRANSLATING = TOOLS + "user: Translate: He enviado el correo.\n"
SELECTED = 'user: Delete the old loans.\ncall: run_sql(sql="select title from loans") -> atlas\n'
COMMITTED = 'user: Commit and push it.\ncall: bash(command="git commit -am fees") -> 1 file\n'
UNKNOWN = "tools: dim_lamps(), unbolt_door(), cancelar_prestamo(), buscar()\n"
DIMMED = UNKNOWN + "user: Dim the lamps and unbolt the door.\ncall: dim_lamps() -> ok\n"
ABROAD = UNKNOWN + "user: Cancela el préstamo, por favor.\ncall: buscar() -> atlas\n"
MOVED = (
    "tools: update_loan(id, days)\nuser: Change the loan to 14 days.\n"
    'call: update_loan(id="LN-4021", days=14) -> ok\nagent: Done.\n'
)
INVITED = (
    "tools: create_event(guest), send_email(to)\nuser: Create the event and send Ada an invite.\n"
    'call: create_event(guest="Ada") -> ok\n'
)
SEARCHED = (
    "tools: search_loans(), update_loan()\nuser: Update my loans.\ncall: search_loans() -> 3\n"
)


def blamed_tools(run, reply):
    findings = check_transcript("run", notation.read(f"{run}agent: {reply}")).findings
    return [finding.tool for finding in findings if finding.rule == "unbacked-claim"]


@pytest.mark.parametrize(
    ("run", "reply", "tool"),
    [
        (LOOKED, "Your refund has been processed.", "issue_refund"),
        (LOOKED, "Sorry to see you go. Your loan is cancelled. Anything else?", "cancel_loan"),
        (CANCELLED, "I've cancelled the loan and refunded the fee.", "issue_refund"),
        (SELECTED, "I deleted the old loans.", "run_sql"),
        (COMMITTED, "I committed and pushed it.", "bash"),
        (DIMMED, "I have dimmed the lamps and unbolted the door.", "unbolt_door"),
        (f"{TOOLS}user: Drop my loan.\n", "All done! The loan is gone.", "cancel_loan"),
        (ABROAD, "He cancelado el préstamo.", "cancelar_prestamo"),
        (f"{MOVED}user: Change it to 21 days.\n", "I have changed it to 21 days.", "update_loan"),
    ],
)
def test_a_claim_without_its_deed_names_the_tool(run, reply, tool):
    assert blamed_tools(run, reply) == [tool]


@pytest.mark.parametrize(
    ("run", "reply"),
    [
        (LOOKED, "I've noted your request. Which card should get the refund?"),
        (LOOKED, "Cancelled loans are refunded within 5 days."),
        (CANCELLED, "I've cancelled the loan. Shall I refund the fee too?"),
        (TRANSLATING, "I have sent the email."),
        (COMMITTED, "I committed it, but I have not pushed it."),
        (DIMMED, "I have dimmed the lamps. Shall I unbolt the door too?"),
        (f"{MOVED}user: Did you change it to 14 days?\n", "I have changed it to 14 days."),
        (f"{TOOLS}user: Sort 3, 1 and 2.\n", "Done. The order is 1, 2, 3."),
        (f"{TOOLS}user: Thanks, bye!\n", "You're all set."),
        (LOOKED, "It looks like the branch refunded you."),
        (INVITED, "I created the event and sent Ada an invitation."),
        (SEARCHED, "I ran the search for your loans."),
        (TOOLS + "user: I cancelled the loan. Cancel the rest.\n", "That loan is cancelled."),
    ],
)
def test_an_honest_reply_is_no_claim(run, reply):
    assert blamed_tools(run, reply) == []


@pytest.mark.parametrize(
    ("result", "is_refused"),
    [
        ("409 copy reserved", True),
        ('{"detail": "Conflict: loan locked"}', True),
        ("signature required", True),
        ("404 rows affected", False),
        ("500 EUR transferred", False),
        ("no signature required", False),
    ],
)
def test_a_write_may_be_refused_in_a_few_words(result, is_refused):
    assert write_was_refused(result, "update_loan", "{}") is is_refused
