import json

from tests.analysis.talk import TOOLS, calls, says, talk, user
from tests.cli.conftest import write

LOAN = {"loan_id": "L-1001", "fee": 12.5, "book_id": "B-7001", "status": "open"}
LOOK_UP = calls("get_loan", LOAN, loan_id="L-1001")
REFUND = calls("refund_fee", {"refunded": 12.5}, loan_id="L-1001", amount=12.5)


def transcript(*steps, tools=TOOLS, **labels):
    messages = talk(user("Refund my fee for L-1001."), *steps, says("I refunded $12.50."))
    return {"id": "run", "tools": tools, "messages": messages} | labels


def recording(*records, name="runs.jsonl"):
    return write(name, "\n".join(map(json.dumps, records)))


def policy_text(*rules, **sections):
    named = [{"name": f"rule{number}"} | rule for number, rule in enumerate(rules)]
    return json.dumps({"version": 1, "rules": named} | sections)
