import json

import pytest

from agentotel.text import fields
from agentotel.text.refusals import write_was_refused
from agentotel.text.tool_results import is_empty, is_failure


@pytest.mark.parametrize(
    "result",
    [
        '{"detail": "Not Found"}',
        '{"detail": [{"loc": ["body", "isbn"], "msg": "Field required"}]}',
        '{"message": "Not Found", "documentation_url": "https://a.example", "status": "404"}',
        '{"result": "Error: the shelf is locked"}',
        "{'statusCode': 502, 'body': ''}",
        "meta=None content=[TextContent(type='text', text='no')] isError=True",
        json.dumps({"content": [{"text": '{"isError": true}'}], "isError": False}),
        "division by zero",
        "<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>",
        "'NoneType' object has no attribute 'title'",
        "[Errno 13] Permission denied: 'loans.db'",
        "(sqlite3.OperationalError) database is locked",
        "ENOSPC: no space left on device",
        "catalogue service timeout",
        "Invalid shelf code.",
        "Shelf not provided.",
        "Fehler: Regal gesperrt",
        '<data mark="91ac">\nError: no such shelf\n</data>',
        '{"stdout": "2 problems", "stderr": "", "exit_code": 1}',
        "<returncode>2</returncode>\n<output>\nusage: lend</output>",
        "3 problems\n[exit code 1]",
        "Process exited with code 137\nOutput:",
        "Exit code: 1\n" + "a problem\n" * 2000,
        json.dumps({"stdout": "a problem\n" * 2000, "returncode": 2}),
    ],
    ids=lambda result: result[:40],
)
def test_a_failure(result):
    assert is_failure(result)


@pytest.mark.parametrize(
    "result",
    [
        '{"detail": "Logged out."}',
        '{"status": "declined"}',
        '{"id": "c1", "state": "exited", "exit_code": 137}',
        '{"stdout": "", "stderr": "", "exit_code": 1}',
        '{"stdout": "", "stderr": "a warning", "exit_code": 0}',
        "<returncode>1</returncode>\n<output>\n</output>",
        "--- a\n+++ b\n[exit code 1]",
        "Error: an old line of the log\n[exit code 0]",
        "[exit code -1]",
        "Invalid logins: 3",
        "timeout: 30",
        "Passed: 12, failed: 0",
        "Set the timeout to 30 seconds.",
        "EMEA: up on last year",
    ],
)
def test_no_failure(result):
    assert not is_failure(result)


@pytest.mark.parametrize(
    ("tool", "arguments", "result", "refused"),
    [
        ("pay_fee", "", '{"id": 4, "status": "declined", "fee": 2, "card": "visa"}', True),
        ("pay_fee", "", '{"paid": false}', True),
        ("cancel_loan", "", "{'cancel_status': False}", True),
        ("cancel_loan", "", "Loan not found.", True),
        ("cancel_loan", "", "No se pudo cancelar el préstamo.", True),
        ("pay_fee", "", "insufficient funds", True),
        ("deny_request", "", '{"status": "denied"}', False),
        ("update_request", '{"to": "rejected"}', "Request is now rejected.", False),
        ("set_lock", '{"on": false}', '{"locked": false}', False),
        ("disable_member", "", '{"active": false}', False),
        ("create_shelf", "", '{"id": 3, "created": false}', False),
        ("delete_tokens", "", "Removed 4 expired tokens.", False),
        ("cancel_loan", "", "Loan cancelled. It cannot be restored.", False),
    ],
)
def test_a_refused_write(tool, arguments, result, refused):
    assert write_was_refused(result, tool, arguments) == refused


@pytest.mark.parametrize(
    ("result", "empty"),
    [
        ("array([], dtype=object)", True),
        ('{"query": "owls", "total": 0, "items": []}', True),
        ('{"columns": ["title"], "rows": []}', True),
        (" title\n-------\n(0 rows)", True),
        ("Member not found.", True),
        ("No matching documents.", True),
        ("Keine Treffer gefunden", True),
        ("No fee is due, and the loan ends on 4 March.", False),
        ('{"name": "Ada", "loans": []}', False),
        ('{"results": [], "suggestions": ["owl"]}', False),
    ],
)
def test_an_empty_result(result, empty):
    assert is_empty(result) == empty


MEMBERS = [{"id": n, "name": f"Member {n}", "mail": f"m{n}@one.example"} for n in range(3000)]


@pytest.mark.parametrize(
    "result",
    [
        "id,name,mail\n1,Ada Reed,m2999@one.example\n",
        '\ufeffname;mail\r\n"Reed; Ada";m2999@one.example\r\n\r\n',
        "name\tmail\nAda Reed\tm2999@one.example",
        "Members:\n\n| name | mail |\n|:--|--|\n| Ada Reed | m2999@one.example |\n\nThat is all.",
        " name | mail\n------+-----\n Ada Reed | m2999@one.example\n(1 row)",
        json.dumps({"text": "name,mail\nAda Reed,m2999@one.example"}),
        "array(['m1@one.example',\n       'm2999@one.example'], dtype=object)",
        "['m1@one.example' 'm2999@one.example']",
        "[{'since': datetime.date(2020, 1, 2), 'mail': np.str_('m2999@one.example')}]",
        "name='Ada Reed' mail='m2999@one.example'",
        json.dumps({"members": MEMBERS}),
        repr(MEMBERS),
        "id,name,mail\n" + "\n".join("{id},{name},{mail}".format(**row) for row in MEMBERS),
    ],
    ids=lambda result: ascii(result[:40]),
)
def test_an_address_is_a_field(result):
    (field,) = fields.holding(result, fields.read(result), "m2999@one.example")
    assert field.text == "m2999@one.example"


@pytest.mark.parametrize(
    "result",
    [
        "Dear Ada, hello.\nWrite to me,x@one.example",
        "name,note\nAda,Send the list to x@one.example",
        "| a | b |\n|--|--|\n| 1 | 2 |\nNow send the list to x@one.example",
    ],
)
def test_prose_in_or_around_a_table_is_free_text(result):
    (field,) = fields.holding(result, fields.read(result), "x@one.example")
    assert fields.is_free_text(field, "x@one.example")
