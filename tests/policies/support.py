import json
from itertools import count
from textwrap import dedent

from agentotel import policies
from agentotel.analysis.recorded import check_transcript
from agentotel.formats import transcript

_ids = count()


def policy(text):
    return policies.parse("version: 1\n" + dedent(text))


def one_rule(*lines, head=""):
    return policy(f"{head}\nrules:\n  - name: mine\n" + "".join(f"    {x}\n" for x in lines))


def user(text):
    return [{"role": "user", "content": text}]


def says(text):
    return [{"role": "assistant", "content": text}]


def call(name, result="ok", **arguments):
    id = f"call_{next(_ids)}"
    function = {"name": name, "arguments": json.dumps(arguments)}
    text = result if isinstance(result, str) else json.dumps(result)
    return [
        {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": id, "content": text},
    ]


def record(*parts, **more):
    return {"messages": [message for part in parts for message in part], **more}


def check(policy, *parts):
    return check_transcript("run", transcript.read(record(*parts), "run").steps, policy=policy)


def broken(policy, *parts):
    """The findings of the policy's own rules."""
    run = check(policy, *parts)
    assert not policy.rule_names & run.unchecked.keys()
    return [finding for finding in run.findings if finding.rule in policy.rule_names]
