"""This program runs the agent on Google's Gen AI client, in the style that its argument names."""

import asyncio
import sys

import by_hand
import shop
from google import genai
from google.genai import types

MODEL = "gemini-2.5-flash"
STYLE = sys.argv[1]
client = genai.Client(api_key="made-up", http_options={"base_url": shop.URL})
config = types.GenerateContentConfig(system_instruction=shop.INSTRUCTIONS, tools=shop.TOOLS)


def loop_by_hand(question):
    config.automatic_function_calling = types.AutomaticFunctionCallingConfig(disable=True)
    chat = client.chats.create(model=MODEL, config=config)
    response = chat.send_message(question)
    while response.function_calls:
        results = []
        for call in response.function_calls:
            result, _ = by_hand.run_tool(call.name, call.args)
            results.append(types.Part.from_function_response(name=call.name, response=result))
        response = chat.send_message(results)


async def main():
    for question in shop.QUESTIONS:
        if STYLE == "plain":
            client.models.generate_content(model=MODEL, contents=question, config=config)
        elif STYLE == "stream":
            list(client.chats.create(model=MODEL, config=config).send_message_stream(question))
        elif STYLE == "async":
            await client.aio.chats.create(model=MODEL, config=config).send_message(question)
        elif STYLE == "async-stream":
            stream = client.aio.models.generate_content_stream
            async for _ in await stream(model=MODEL, contents=question, config=config):
                pass
        else:
            loop_by_hand(question)


asyncio.run(main())
