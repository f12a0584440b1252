"""The scenarios on the OpenAI Agents SDK, whose own tracing is off in every test."""

import agents
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, RunConfig, Runner

from tests.integrations import openai_wire as wire
from tests.integrations.scenarios import INSTRUCTIONS, TOOLS

agents.set_tracing_disabled(True)
agents.set_trace_processors([])


def call(name, arguments="{}", id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _parts(reply):
    """A reply is a text, a call, or a list of calls."""
    calls = reply if isinstance(reply, list) else [reply]
    return [reply] if isinstance(reply, str) else [None, *calls]


def _events(response):
    return [{"type": "response.completed", "response": response, "sequence_number": 0}]


def chat_model(*replies, streamed=False):
    make = wire.chunks if streamed else wire.completion
    server = wire.Server(*(make(*_parts(reply)) for reply in replies))
    return OpenAIChatCompletionsModel(wire.MODEL, server.async_client())


def responses_model(*replies, streamed=False):
    bodies = [wire.response(*_parts(reply)) for reply in replies]
    server = wire.Server(*(map(_events, bodies) if streamed else bodies))
    return OpenAIResponsesModel(wire.MODEL, server.async_client())


def support(model, **options):
    options.setdefault("tools", [agents.function_tool(tool) for tool in TOOLS.values()])
    return Agent("support", instructions=INSTRUCTIONS, model=model, **options)


async def stream(agent, question, **options):
    result = Runner.run_streamed(agent, question, **options)
    async for _ in result.stream_events():
        pass
    return result


async def openai_agents(scenario):
    client = wire.Server(*scenario.completions()).async_client()
    agent = support(OpenAIChatCompletionsModel(wire.MODEL, client))
    config = RunConfig(tool_not_found_behavior="return_error_to_model")
    await Runner.run(agent, scenario.question, run_config=config)


DRIVERS = [openai_agents]
