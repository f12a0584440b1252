"""The scenarios on the Anthropic client: by hand, and with its tool runner."""

import functools
import json
import warnings

import anthropic

from tests.integrations import anthropic_wire as wire
from tests.integrations.scenarios import DEFINITIONS, INSTRUCTIONS, TOOLS, CutOff, execute


def replies(scenario):
    *calls, answer = scenario.replies
    last = wire.message(str(answer), stop="max_tokens" if isinstance(answer, CutOff) else None)
    return [*(wire.message(wire.use(*call, id=f"toolu_{n}")) for n, call in enumerate(calls)), last]


def request(scenario):
    question = {"role": "user", "content": scenario.question}
    return wire.REQUEST | {"system": INSTRUCTIONS, "messages": [question]}


def anthropic_messages(scenario):
    client, asked = wire.Server(*replies(scenario)).client(), request(scenario)
    functions = [definition["function"] for definition in DEFINITIONS]
    tools = [{"name": f["name"], "input_schema": f["parameters"]} for f in functions]
    for _ in scenario.replies:
        reply = client.messages.create(**asked, tools=tools)
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [wire.result(execute(call.name, call.input), call.id) for call in calls]
        asked["messages"].append({"role": "assistant", "content": reply.content})
        asked["messages"].append({"role": "user", "content": results})


def as_text(function):
    return functools.wraps(function)(lambda **arguments: json.dumps(function(**arguments)))


def as_async_text(function):
    @functools.wraps(function)
    async def tool(**arguments):
        return json.dumps(function(**arguments))

    return tool


def anthropic_tool_runner(scenario):
    client = wire.Server(*replies(scenario)).client()
    tools = [anthropic.beta_tool(as_text(function)) for function in TOOLS.values()]
    with warnings.catch_warnings(action="ignore"):  # It warns of an unknown tool.
        client.beta.messages.tool_runner(**request(scenario), tools=tools).until_done()


async def anthropic_streaming_tool_runner(scenario):
    client = wire.Server(*map(wire.events, replies(scenario))).async_client()
    tools = [anthropic.beta_async_tool(as_async_text(function)) for function in TOOLS.values()]
    runner = client.beta.messages.tool_runner(**request(scenario), tools=tools, stream=True)
    with warnings.catch_warnings(action="ignore"):
        await runner.until_done()


DRIVERS = [anthropic_messages, anthropic_tool_runner, anthropic_streaming_tool_runner]
