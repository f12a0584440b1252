"""This program runs a tool loop on LiteLLM. Its arguments name the provider and the style."""

import asyncio
import json
import sys

import by_hand
import litellm
import shop

litellm.telemetry = False
PROVIDER, STYLE = sys.argv[1:]
SERVERS = {
    "openai": {"model": shop.MODEL, "api_base": f"{shop.URL}/v1"},
    "gemini": {"model": "gemini/gemini-2.5-flash", "api_base": f"{shop.URL}/v1beta"},
}
REQUEST = SERVERS[PROVIDER] | {"api_key": "made-up"}
FUNCTIONS = [{"name": name, "parameters": schema} for name, schema in by_hand.SCHEMAS.items()]


async def ask(messages):
    tools = [{"type": "function", "function": function} for function in FUNCTIONS]
    request = REQUEST | {"messages": messages, "tools": tools}
    if STYLE == "plain":
        return litellm.completion(**request)
    if STYLE == "async":
        return await litellm.acompletion(**request)
    if PROVIDER == "openai":  # LiteLLM asks for the counts itself only at OpenAI's own address.
        request["stream_options"] = {"include_usage": True}
    if STYLE == "stream":
        return litellm.stream_chunk_builder(list(litellm.completion(**request, stream=True)))
    stream = await litellm.acompletion(**request, stream=True)
    return litellm.stream_chunk_builder([chunk async for chunk in stream])


def result_of(function):
    result, _ = by_hand.run_tool(function.name, json.loads(function.arguments))
    return json.dumps(result)


async def loop_on_completion(messages):
    while (reply := (await ask(messages)).choices[0].message).tool_calls:
        [call] = reply.tool_calls
        result = {"role": "tool", "tool_call_id": call.id, "content": result_of(call.function)}
        messages += [reply, result]


async def loop_on_responses(items):
    tools = [{"type": "function", **function} for function in FUNCTIONS]
    while True:
        stream = await litellm.aresponses(**REQUEST, input=items, tools=tools, stream=True)
        events = [event async for event in stream]
        [item] = events[-1].response.output
        if item.type != "function_call":
            return
        result = {"type": "function_call_output", "call_id": item.call_id}
        items += [item, result | {"output": result_of(item)}]


async def main():
    loop = loop_on_responses if STYLE == "responses" else loop_on_completion
    for question in shop.QUESTIONS:
        system = {"role": "system", "content": shop.INSTRUCTIONS}
        await loop([system, {"role": "user", "content": question}])


asyncio.run(main())
