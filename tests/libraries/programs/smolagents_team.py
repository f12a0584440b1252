"""In this program a `CodeAgent` plans, and may ask a second agent or a decorated tool."""

import shop
from smolagents import CodeAgent, OpenAIModel, ToolCallingAgent, tool

import agentotel

model = OpenAIModel(shop.MODEL)
clerk = ToolCallingAgent(
    name="clerk",
    description="Looks up orders.",
    model=model,
    tools=[tool(shop.get_order)],
    verbosity_level=-1,
)
manager = CodeAgent(
    name="support_agent",
    model=model,
    tools=[tool(agentotel.tool(shop.refund_order))],
    managed_agents=[clerk],
    planning_interval=2,
    verbosity_level=-1,
)
for question in shop.QUESTIONS:
    manager.run(question)
