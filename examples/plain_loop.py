"""A hand-written tool loop with no tracing code at all.

    agentotel run examples/plain_loop.py SCENARIO

Scenarios: healthy, invented-id, loop, false-success, unknown-tool.
The model is scripted, unless OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL) name a real one.
"""

import json
import os

import scripted_model
import shop
from openai import OpenAI

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
TOOLS = {"get_order": shop.get_order, "refund": shop.refund}

question = scripted_model.chosen_question()
messages = [{"role": "system", "content": shop.INSTRUCTIONS}, {"role": "user", "content": question}]

with scripted_model.endpoint() as options, OpenAI(**options) as client:
    for _ in range(10):
        completion = client.chat.completions.create(
            model=MODEL, messages=messages, tools=shop.DEFINITIONS
        )
        reply = completion.choices[0].message
        if not reply.tool_calls:
            break
        messages.append(reply)
        for call in reply.tool_calls:
            tool = TOOLS.get(call.function.name, lambda **_: {"error": "no such tool"})
            result = json.dumps(tool(**json.loads(call.function.arguments)))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

print(f"Customer: {question}\nAgent: {reply.content}")
