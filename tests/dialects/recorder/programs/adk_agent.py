"""This program runs the agent on Google ADK, which reaches the model through LiteLLM."""

import asyncio

import shop
import telemetry
from google.adk.agents import Agent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner

job = telemetry.start()


def return_error(tool, args, tool_context, error):
    return {"error": str(error)}


agent = Agent(
    name="support_agent",
    model=LiteLlm(f"openai/{job.model}"),
    instruction=job.instructions,
    tools=shop.TOOLS,
    on_tool_error_callback=return_error if job.handle_errors else None,
)
config = RunConfig(streaming_mode=StreamingMode.SSE if job.stream else StreamingMode.NONE)
runner = InMemoryRunner(agent)
asyncio.run(runner.run_debug(job.question, session_id=telemetry.CONVERSATION_ID, run_config=config))
