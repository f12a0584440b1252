"""Messages and tools in OpenAI's chat format."""

import json

import agentotel


def offer(name):
    return {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}


def request(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"id": "c1", "function": function}]}


def result(text):
    return {"role": "tool", "tool_call_id": "c1", "content": text}


def ask(messages, reply, tools=None, **usage):
    with agentotel.model_call("small", messages=messages, tools=tools, provider="acme") as call:
        call.record(reply, **usage)


def looping_run(argument="stock"):
    """A run with one finding, `repeated-call`."""
    with agentotel.agent("looper", input=f"Find {argument}"):
        for _ in range(3):
            with agentotel.tool("search", input={"query": argument}) as step:
                step.record(output="Error: the index is down")
