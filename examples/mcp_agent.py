"""A hand-written tool loop whose tools are on an MCP server, with no tracing code of its own.

    agentotel run examples/mcp_agent.py SCENARIO

Scenarios: healthy, invented-id, loop, false-success, unknown-tool.
The model is scripted, unless OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL) name a real one.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import scripted_model
import shop
from mcp import Client, StdioServerParameters, stdio_client
from openai import AsyncOpenAI

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
# A server inherits few variables, so it has to be told where its spans go.
TELEMETRY = {name: value for name, value in os.environ.items() if name.startswith("OTEL_")}
SERVER = StdioServerParameters(
    command=sys.executable,
    args=[str(Path(__file__).with_name("mcp_server.py"))],
    env=TELEMETRY or {"OTEL_TRACES_EXPORTER": "none"},
)


def definition(tool):
    declared = {"name": tool.name, "description": tool.description, "parameters": tool.input_schema}
    return {"type": "function", "function": declared}


async def support(question, options):
    messages = [
        {"role": "system", "content": shop.INSTRUCTIONS},
        {"role": "user", "content": question},
    ]
    async with Client(stdio_client(SERVER)) as server, AsyncOpenAI(**options) as model:
        tools = [definition(tool) for tool in (await server.list_tools()).tools]
        for _ in range(10):
            answer = await model.chat.completions.create(
                model=MODEL, messages=messages, tools=tools
            )
            reply = answer.choices[0].message
            if not reply.tool_calls:
                break
            messages.append(reply)
            for call in reply.tool_calls:
                arguments = json.loads(call.function.arguments)
                result = await server.call_tool(call.function.name, arguments)
                text = "\n".join(block.text for block in result.content)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    return reply.content


question = scripted_model.chosen_question()
with scripted_model.endpoint() as options:
    print(f"Customer: {question}\nAgent: {asyncio.run(support(question, options))}")
