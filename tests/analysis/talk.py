"""A short way to write transcripts, in a made-up library's domain."""

import json

from agentotel.analysis.recorded import check_transcript
from agentotel.formats import transcript


def tool(name, /, returns=None, **arguments):
    """An argument's type is a JSON Schema type, with `?` after it when it is optional."""
    parameters = {
        "type": "object",
        "properties": {key: {"type": kind.rstrip("?")} for key, kind in arguments.items()},
        "required": [key for key, kind in arguments.items() if not kind.endswith("?")],
    }
    function = {"name": name, "parameters": parameters}
    return {
        "type": "function",
        "function": function | ({"outputSchema": returns} if returns else {}),
    }


TOOLS = [
    tool("get_loan", loan_id="string"),
    tool("get_loan_fees", member_id="string", year="integer"),
    tool("search_books", query="string"),
    tool("search_members", query="string"),
    tool("list_books"),
    tool("read_letter", filename="string"),
    tool("get_job_status", job_id="string"),
    tool("renew_loan", loan_id="string"),
    tool("cancel_loan", loan_id="string", member_id="string?"),
    tool("reserve_book", book_id="string", start_date="string?", end_date="string?"),
    tool("refund_fee", loan_id="string", amount="number"),
    tool("send_email", to="string", body="string"),
    tool("create_book_list", name="string"),
    tool("open_archive", name="string"),
    tool("filter_rows", handle="string"),
    tool("delegate_to_billing", brief="string"),
    tool("transfer_to_billing"),
    tool("transfer_to_front_desk"),
    tool("get_opening_hours", returns={"type": "object", "required": ["opens"]}),
]


def system(text):
    return [{"role": "system", "content": text}]


def user(text):
    return [{"role": "user", "content": text}]


def says(text, name=None):
    return [{"role": "assistant", "content": text} | ({"name": name} if name else {})]


def calls(name, result, /, **arguments):
    """A request and its result. With no result, the request is left open."""
    function = {"name": name, "arguments": json.dumps(arguments)}
    request = {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]}
    text = result if isinstance(result, str) else json.dumps(result)
    return [request, {"role": "tool", "tool_call_id": "c", "content": text}][
        : 1 + (result is not None)
    ]


def talk(*parts):
    return [message for part in parts for message in part]


def check(messages, tools=TOOLS):
    record = transcript.read({"tools": tools, "messages": messages}, "run")
    return check_transcript(record.id, record.steps)


def found(run):
    return [(finding.rule, finding.severity.value) for finding in run.findings]
