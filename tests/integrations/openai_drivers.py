"""The scenarios as hand-written loops on the OpenAI client."""

import json

import agentotel
from tests.integrations import openai_wire as wire
from tests.integrations.decorator_drivers import DECORATED, opening, results
from tests.integrations.scenarios import DEFINITIONS, TOOLS, execute


def openai_chat(scenario, tools=TOOLS):
    client, messages = wire.Server(*scenario.completions()).client(), opening(scenario)
    for _ in scenario.replies:
        completion = client.chat.completions.create(
            model=wire.MODEL, messages=messages, tools=DEFINITIONS
        )
        reply = completion.choices[0].message.model_dump(exclude_none=True)
        messages += [reply, *results(reply, tools)]


def openai_chat_with_decorators(scenario):
    with agentotel.agent("support", input=scenario.question):
        openai_chat(scenario, DECORATED)


async def openai_responses(scenario):
    client = wire.Server(*map(_as_response, scenario.completions())).async_client()
    tools = [{"type": "function", **tool["function"]} for tool in DEFINITIONS]
    items = opening(scenario)
    for _ in scenario.replies:
        response = await client.responses.create(model=wire.MODEL, input=items, tools=tools)
        items += response.output
        for call in (item for item in response.output if item.type == "function_call"):
            output = execute(call.name, json.loads(call.arguments))
            items += [{"type": "function_call_output", "call_id": call.call_id, "output": output}]


def _as_response(completion):
    (choice,) = completion["choices"]
    response = wire.response(choice["message"]["content"], *choice["message"].get("tool_calls", ()))
    cut_off = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return response | cut_off if choice["finish_reason"] == "length" else response


DRIVERS = [openai_chat, openai_chat_with_decorators, openai_responses]
