"""This program runs the agent on Strands, which streams in every scenario."""

import shop
import telemetry
from strands import Agent, tool
from strands.models.openai import OpenAIModel

job = telemetry.start()
agent = Agent(
    name="support_agent",
    model=OpenAIModel(model_id=job.model),
    system_prompt=job.instructions,
    tools=[tool(function) for function in shop.TOOLS],
    trace_attributes={"session.id": telemetry.CONVERSATION_ID},
    callback_handler=None,
)
agent(job.question)
