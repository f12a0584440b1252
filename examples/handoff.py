"""Two agents on the OpenAI Agents SDK: one takes the request, and hands it to the other.

    agentotel run examples/handoff.py SCENARIO

Scenarios: healthy, ping-pong.
The model is scripted, unless OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL) name a real one.
"""

import os

import scripted_model
import shop
from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner, function_tool
from openai import AsyncOpenAI

TO_REFUNDS, TO_TRIAGE = ("transfer_to_refunds", {}), ("transfer_to_triage", {})
scripted_model.SCENARIOS = {
    "healthy": [
        "My kettle arrived broken. Please refund order A-1001.",
        *[TO_REFUNDS, scripted_model.LOOK_UP, scripted_model.REFUND],
        "I have refunded 59.90 for order A-1001.",
    ],
    "ping-pong": [
        "Who can help me with order A-1001?",
        *[TO_REFUNDS, TO_TRIAGE, TO_REFUNDS],
        "What is wrong with order A-1001?",
    ],
}

tools = [function_tool(shop.get_order), function_tool(shop.refund)]
refunds = Agent("refunds", instructions=shop.INSTRUCTIONS, tools=tools)
triage = Agent("triage", instructions="Pass each request to the right agent.", handoffs=[refunds])
refunds.handoffs.append(triage)

question = scripted_model.chosen_question()
with scripted_model.endpoint() as options:
    name = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
    model = OpenAIChatCompletionsModel(name, AsyncOpenAI(**options))
    # The SDK's own tracing would send the conversation to OpenAI. agentotel does not need it.
    config = RunConfig(model=model, tracing_disabled=True)
    result = Runner.run_sync(triage, question, run_config=config)

print(f"Customer: {question}\nAgent ({result.last_agent.name}): {result.final_output}")
