"""This program runs the agent on Pydantic AI. Its argument names a way of doing so."""

import asyncio
import sys
from functools import wraps

import shop
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic import BaseModel
from pydantic_ai import Agent, InstrumentationSettings, ModelRetry, UsageLimits


class Answer(BaseModel):
    message: str


def retrying(tool):
    """Any other exception of a tool ends the run."""

    @wraps(tool)
    def call(**arguments):
        try:
            return tool(**arguments)
        except RuntimeError as error:
            raise ModelRetry(str(error)) from error

    return call


async def stream(question):
    async with support_agent.run_stream(question) as result:
        async for _ in result.stream_text():
            pass


way = sys.argv[1]
if way == "own-provider":
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    Agent.instrument_all(InstrumentationSettings(include_content=False))
# Pydantic AI names an agent after its variable.
support_agent = Agent(
    f"openai-chat:{shop.MODEL}",
    instructions=shop.INSTRUCTIONS,
    tools=[retrying(tool) for tool in shop.TOOLS],
    output_type=Answer if way == "output-type" else str,
    retries=6,
)


async def stream_all():
    for question in shop.QUESTIONS:
        await stream(question)


if way == "stream":
    asyncio.run(stream_all())
else:
    for question in shop.QUESTIONS:
        support_agent.run_sync(question, usage_limits=UsageLimits(request_limit=shop.MAX_TURNS))
