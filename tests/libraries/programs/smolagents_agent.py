"""This program runs the agent on smolagents. Its argument is `tools`, `stream` or `code`."""

import sys

import shop
from smolagents import CodeAgent, OpenAIModel, ToolCallingAgent, tool

style = sys.argv[1]
agent_class = CodeAgent if style == "code" else ToolCallingAgent
agent = agent_class(
    name="support_agent",
    model=OpenAIModel(shop.MODEL),
    instructions=shop.INSTRUCTIONS,
    tools=[tool(function) for function in shop.TOOLS],
    stream_outputs=style == "stream",
    max_steps=shop.MAX_TURNS,
    verbosity_level=-1,
)
for question in shop.QUESTIONS:
    if style == "stream":
        list(agent.run(question, stream=True))
    else:
        agent.run(question)
