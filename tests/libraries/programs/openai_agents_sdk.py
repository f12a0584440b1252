"""This program runs the agent on the OpenAI Agents SDK."""

import shop
from agents import Agent, Runner, function_tool, set_tracing_disabled

set_tracing_disabled(True)
agent = Agent(
    name="support_agent",
    model=shop.MODEL,
    instructions=shop.INSTRUCTIONS,
    tools=[function_tool(tool) for tool in shop.TOOLS],
)
for question in shop.QUESTIONS:
    Runner.run_sync(agent, question, max_turns=shop.MAX_TURNS)
