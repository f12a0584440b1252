import json

import pytest

from tests.cli.conftest import in_an_empty_folder, invoke, write  # noqa: F401

ORDER = {"order_id": "A-1001", "item": "kettle", "total": 59.9, "carrier": "Northwind"}
LOOK_UP = ("get_order", {"order_id": "A-1001"}, ORDER)
REFUND = ("refund", {"order_id": "A-1001", "amount": 59.9}, {"status": "refunded"})


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def transcript(*turns, request="Please help with order A-1001.", **labels):
    """Each turn is a call, as its name, arguments and result, or the text of a reply."""
    messages = [{"role": "user", "content": request}]
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            messages.append({"role": "assistant", "content": turn})
            continue
        name, arguments, result = turn
        function = {"name": name, "arguments": json.dumps(arguments)}
        messages.append(
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]}
        )
        content = result if isinstance(result, str) else json.dumps(result)
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": content})
    return {"id": "run", "task_id": "t", "messages": messages, **labels}


def expect(*calls):
    return [{"name": name, "arguments": arguments} for name, arguments, *_ in calls]


def lines(name, *records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def evaluate(references, runs, *options):
    files = lines("references.jsonl", *references), lines("runs.jsonl", *runs)
    return invoke("evaluate", "--references", *files, *options)


def as_json(result):
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def score(reference, run, *options):
    """The result for one run of one task."""
    result = evaluate([{"task_id": "t", **reference}], [run], "--format", "json", *options)
    (only,) = as_json(result)["results"]
    return only


def outcome(reference, run, *options):
    result = score(reference, run, *options)
    return result["stage"] or result["verdict"]
