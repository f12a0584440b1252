"""This program runs the agent on Strands. Its argument names the model's client."""

import sys

import boto3
import shop
from strands import Agent, tool
from strands.models import BedrockModel
from strands.models.openai import OpenAIModel

if sys.argv[1] == "bedrock":
    session = boto3.Session("made-up", "made-up", region_name="us-east-1")
    model = BedrockModel(
        model_id="amazon.nova-lite-v1:0", boto_session=session, endpoint_url=shop.URL
    )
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
