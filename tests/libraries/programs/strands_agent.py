"""This program runs the agent on Strands. Its argument names the model's client."""

import sys

import shop
from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel

if sys.argv[1] == "bedrock":
    model = BedrockModel(model_id="amazon.nova-lite-v1:0", endpoint_url=shop.URL)
else:
    model = OpenAIModel(model_id=shop.MODEL)
for question in shop.QUESTIONS:
    agent = Agent(
        name="support_agent",
        model=model,
        system_prompt=shop.INSTRUCTIONS,
        tools=[tool(function) for function in shop.TOOLS],
        callback_handler=None,
    )
    agent(question)
