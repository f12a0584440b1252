"""This program runs the agent on pydantic-ai. The emitter's options are its tracing settings."""

from functools import wraps

import shop
import telemetry
from pydantic_ai import Agent, InstrumentationSettings, ModelRetry

job = telemetry.start()
Agent.instrument_all(InstrumentationSettings(**job.options))


def returning_errors(tool):
    @wraps(tool)
    def call(**arguments):
        try:
            return tool(**arguments)
        except Exception as error:
            raise ModelRetry(f"Tool error: {error}") from error

    return call


async def read_stream(context, events):
    async for _ in events:
        pass


tools = shop.TOOLS
if job.handle_errors:
    tools = [returning_errors(tool) for tool in tools]
agent = Agent(
    f"openai-chat:{job.model}",
    name="support_agent",
    instructions=job.instructions,
    tools=tools,
    retries=6,
)
agent.run_sync(job.question, event_stream_handler=read_stream if job.stream else None)
