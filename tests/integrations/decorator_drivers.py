"""The scenarios with decorators and `model_call`, and no library at all."""

import json

import agentotel
from tests.integrations.openai_wire import MODEL
from tests.integrations.scenarios import DEFINITIONS, INSTRUCTIONS, TOOLS, execute

DECORATED = {name: agentotel.tool(function) for name, function in TOOLS.items()}


def opening(scenario):
    return [
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": scenario.question},
    ]


def results(reply, tools):
    for call in reply.get("tool_calls") or ():
        function = call["function"]
        text = execute(function["name"], json.loads(function["arguments"]), tools)
        yield {"role": "tool", "tool_call_id": call["id"], "content": text}


def decorators(scenario):
    messages = opening(scenario)
    with agentotel.agent("support", input=scenario.question):
        for completion in scenario.completions():
            (choice,) = completion["choices"]
            with agentotel.model_call(MODEL, messages=messages, tools=DEFINITIONS) as call:
                call.record(choice["message"], finish_reason=choice["finish_reason"])
            messages += [choice["message"], *results(choice["message"], DECORATED)]


DRIVERS = [decorators]
