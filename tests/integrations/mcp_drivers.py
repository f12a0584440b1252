"""The scenarios as a hand-written OpenAI loop whose tools are on an MCP server."""

import json

from tests.integrations import mcp_shop
from tests.integrations import openai_wire as wire
from tests.integrations.decorator_drivers import opening
from tests.integrations.scenarios import DEFINITIONS


async def loop_on(session, scenario):
    client, messages = wire.Server(*scenario.completions()).async_client(), opening(scenario)
    await session.list_tools()
    for _ in scenario.replies:
        completion = await client.chat.completions.create(
            model=wire.MODEL, messages=messages, tools=DEFINITIONS
        )
        messages.append(reply := completion.choices[0].message)
        for call in reply.tool_calls or ():
            result = await session.call_tool(
                call.function.name, json.loads(call.function.arguments)
            )
            messages += [wire.result(call.id, mcp_shop.text(result))]


async def mcp_loop(scenario):
    async with mcp_shop.in_memory() as session:
        await loop_on(session, scenario)


DRIVERS = [mcp_loop]
