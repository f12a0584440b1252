"""This program runs the agent on Google ADK. Its argument names the model's client."""

import asyncio
import os
import sys

import shop
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.genai import types


def return_error(tool, args, tool_context, error):
    return {"error": str(error)}


async def ask(question, streaming_mode):
    session = await runner.session_service.create_session(app_name="shop", user_id="customer")
    events = runner.run_async(
        user_id="customer",
        session_id=session.id,
        new_message=types.UserContent(question),
        run_config=RunConfig(streaming_mode=streaming_mode),
    )
    async for event in events:
        if event.is_final_response():
            break


async def ask_all():
    for number, question in enumerate(shop.QUESTIONS):
        await ask(question, StreamingMode.SSE if number % 3 else StreamingMode.NONE)


if sys.argv[1] == "gemini":
    os.environ["GOOGLE_API_KEY"] = "made-up"
    model = Gemini(model="gemini-2.5-flash", base_url=shop.URL)
else:
    from google.adk.models.lite_llm import LiteLlm

    model = LiteLlm(f"openai/{shop.MODEL}")
agent = Agent(
    name="support_agent",
    model=model,
    instruction=shop.INSTRUCTIONS,
    tools=shop.TOOLS,
    on_tool_error_callback=return_error,
)
runner = InMemoryRunner(agent, app_name="shop")
asyncio.run(ask_all())
