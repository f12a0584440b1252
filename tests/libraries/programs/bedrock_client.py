"""This program runs a tool loop on Bedrock's Converse API, in the style that its argument names."""

import asyncio
import json
import sys

import by_hand
import shop

STYLE = sys.argv[1]
CLIENT = {
    "service_name": "bedrock-runtime",
    "region_name": "us-east-1",
    "endpoint_url": shop.URL,
    "aws_access_key_id": "made-up",
    "aws_secret_access_key": "made-up",
}
TOOLS = [
    {"toolSpec": {"name": name, "inputSchema": {"json": schema}}}
    for name, schema in by_hand.SCHEMAS.items()
]
REQUEST = {
    "modelId": "us.amazon.nova-pro-v1:0",
    "system": [{"text": shop.INSTRUCTIONS}],
    "toolConfig": {"tools": TOOLS},
}


async def ask(client, messages):
    if STYLE == "plain":
        return client.converse(**REQUEST, messages=messages)["output"]["message"]
    if STYLE == "async":
        return (await client.converse(**REQUEST, messages=messages))["output"]["message"]
    if STYLE == "stream":
        return assemble(list(client.converse_stream(**REQUEST, messages=messages)["stream"]))
    response = await client.converse_stream(**REQUEST, messages=messages)
    return assemble([event async for event in response["stream"]])


def assemble(events):
    """Each scripted reply has one block."""
    starts = [e["contentBlockStart"]["start"] for e in events if "contentBlockStart" in e]
    deltas = [e["contentBlockDelta"]["delta"] for e in events if "contentBlockDelta" in e]
    if starts:
        arguments = json.loads("".join(delta["toolUse"]["input"] for delta in deltas))
        block = {"toolUse": starts[0]["toolUse"] | {"input": arguments}}
    else:
        block = {"text": "".join(delta["text"] for delta in deltas)}
    return {"role": "assistant", "content": [block]}


async def answer_all(client):
    for question in shop.QUESTIONS:
        messages = [{"role": "user", "content": [{"text": question}]}]
        reply = await ask(client, messages)
        while use := reply["content"][0].get("toolUse"):
            output, raised = by_hand.run_tool(use["name"], use["input"])
            result = {"toolUseId": use["toolUseId"], "content": [{"json": output}]}
            result["status"] = "error" if raised else "success"
            messages += [reply, {"role": "user", "content": [{"toolResult": result}]}]
            reply = await ask(client, messages)


async def main():
    if STYLE.startswith("async"):
        from aiobotocore.session import get_session

        async with get_session().create_client(**CLIENT) as client:
            await answer_all(client)
    else:
        import boto3

        await answer_all(boto3.client(**CLIENT))


asyncio.run(main())
