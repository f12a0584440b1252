"""This program runs the agent on AutoGen. Its argument is `run`, `stream` or `team`."""

import asyncio
import sys

import shop
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient

style = sys.argv[1]


async def main():
    client = OpenAIChatCompletionClient(model=shop.MODEL, stream_options={"include_usage": True})
    for question in shop.QUESTIONS:
        agent = AssistantAgent(
            "support_agent",
            client,
            system_message=shop.INSTRUCTIONS,
            tools=shop.TOOLS,
            max_tool_iterations=shop.MAX_TURNS,
            model_client_stream=style == "stream",
        )
        if style == "stream":
            async for _ in agent.run_stream(task=question):
                pass
        elif style == "team":
            await RoundRobinGroupChat([agent], name="support_team", max_turns=1).run(task=question)
        else:
            await agent.run(task=question)


asyncio.run(main())
