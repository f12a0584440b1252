"""This program runs the agent on LlamaIndex. Its argument is `functions`, `react` or `workflow`."""

import asyncio
import sys

import shop
from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent, ReActAgent
from llama_index.llms.openai import OpenAI

style = sys.argv[1]
agent_class = ReActAgent if style == "react" else FunctionAgent
usage_in_streams = {"stream_options": {"include_usage": True}}
agent = agent_class(
    name="support_agent",
    llm=OpenAI(shop.MODEL, api_base=f"{shop.URL}/v1", additional_kwargs=usage_in_streams),
    system_prompt=shop.INSTRUCTIONS,
    tools=shop.TOOLS,
    streaming=style != "workflow",
)
if style == "workflow":
    agent = AgentWorkflow([agent])


async def main():
    for question in shop.QUESTIONS:
        await agent.run(question, max_iterations=shop.MAX_TURNS)


asyncio.run(main())
