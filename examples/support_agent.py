"""A support agent, traced with decorators.

    python examples/support_agent.py SCENARIO

Scenarios: healthy, invented-id, loop, false-success, unknown-tool, skipped-step.
The model is scripted, unless OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL) name a real one.
"""

import json
import logging
import os

import scripted_model
import shop
from openai import OpenAI

import agentotel

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")


@agentotel.tool(effect="read")
def get_order(order_id: str) -> dict:
    return shop.get_order(order_id)


@agentotel.tool(effect="write", requires=[get_order])
def refund(order_id: str, amount: float) -> dict:
    return shop.refund(order_id, amount) if within_limit(amount) else {"error": "over the limit"}


@agentotel.policy_check
def within_limit(amount: float) -> bool:
    return amount <= 100


TOOLS = {"get_order": get_order, "refund": refund}


@agentotel.agent
def support(question: str) -> str:
    messages = [
        {"role": "system", "content": shop.INSTRUCTIONS},
        {"role": "user", "content": question},
    ]
    for _ in range(10):
        completion = client.chat.completions.create(
            model=MODEL, messages=messages, tools=shop.DEFINITIONS
        )
        reply = completion.choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        for call in reply.tool_calls:
            tool = TOOLS.get(call.function.name, lambda **_: {"error": "no such tool"})
            result = json.dumps(tool(**json.loads(call.function.arguments)))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return "Sorry, I could not finish this."


if __name__ == "__main__":
    logging.basicConfig(format="%(name)s: %(message)s")  # Findings are logged too.
    agentotel.init(os.environ.get("OTEL_SERVICE_NAME", "support"))
    question = scripted_model.chosen_question()
    with scripted_model.endpoint() as options, OpenAI(**options) as client:
        print(f"Customer: {question}\nAgent: {support(question)}")
