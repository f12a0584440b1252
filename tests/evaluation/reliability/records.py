"""Labelled transcripts, and what `agentotel reliability` makes of them."""

import json
from pathlib import Path

from tests.cli.conftest import invoke


def messages(calls, speaker=None):
    """Each call is a name, or a tuple of a name, arguments and, optionally, a result."""
    said = []
    for number, call in enumerate(calls):
        name, arguments, result = (*call, "fine")[:3] if type(call) is tuple else (call, {}, "fine")
        function = {"name": name, "arguments": json.dumps(arguments)}
        request = {"id": f"c{number}", "type": "function", "function": function}
        said.append({"role": "assistant", "name": speaker, "tool_calls": [request]})
        said.append({"role": "tool", "tool_call_id": f"c{number}", "content": result})
    return [*said, {"role": "assistant", "name": speaker, "content": "That is all."}]


def record(task="t", outcome=True, calls=("look",), **labels):
    said = [{"role": "user", "content": "Hello."}, *messages(calls)]
    return {"task_id": task, "outcome": outcome, "messages": said, **labels}


def records(task, outcomes, **labels):
    """`outcomes` is text such as "110"."""
    return [record(task, outcome == "1", **labels) for outcome in outcomes]


def save(runs, name="runs.jsonl"):
    Path(name).write_text("".join(f"{json.dumps(run)}\n" for run in runs))
    return name


def measured(runs, *options):
    result = invoke("reliability", "--format", "json", *options, save(runs))
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
