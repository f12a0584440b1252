"""This program runs the agent on the OpenAI Agents SDK, which uses the Responses API."""

import asyncio

import shop
import telemetry
from agents import Agent, RunConfig, Runner, function_tool, set_trace_processors

set_trace_processors([])  # The default processor posts traces to OpenAI.
job = telemetry.start()


def make_agent(name, instructions, functions, handoffs=()):
    tools = [function_tool(function) for function in functions]
    return Agent(
        name=name, model=job.model, instructions=instructions, tools=tools, handoffs=list(handoffs)
    )


def first_agent():
    if not job.handoff:
        return make_agent("support_agent", job.instructions, shop.TOOLS)
    refunds = make_agent("refund_agent", job.instructions, [shop.get_order, shop.refund_order])
    triage = "Identify the customer, then hand refunds to the refund agent."
    return make_agent("triage_agent", triage, [shop.get_customer, shop.search_docs], [refunds])


async def main():
    settings = {"max_turns": 30, "run_config": RunConfig(group_id=telemetry.CONVERSATION_ID)}
    if job.stream:
        async for _ in Runner.run_streamed(first_agent(), job.question, **settings).stream_events():
            pass
    else:
        await Runner.run(first_agent(), job.question, **settings)


asyncio.run(main())
