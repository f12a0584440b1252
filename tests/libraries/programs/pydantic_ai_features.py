"""This program uses Pydantic AI in the ways that `test_features.py` lists, in that order."""

import shop
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, Tool

import agentotel

MODEL = f"openai-chat:{shop.MODEL}"
question, follow_up, *_, looping = shop.QUESTIONS
support_agent = Agent(MODEL, tools=[agentotel.tool(tool) for tool in shop.TOOLS])
result = support_agent.run_sync(question)
support_agent.run_sync(follow_up, message_history=result.all_messages())


async def delegate(request: str) -> str:
    return (await support_agent.run(request)).output


Agent(MODEL, name="manager", tools=[Tool(delegate, name="support_agent")]).run_sync(question)

careful = Agent(
    MODEL,
    tools=[shop.get_order, Tool(shop.refund_order, requires_approval=True)],
    output_type=[str, DeferredToolRequests],
)
result = careful.run_sync(question)
approvals = DeferredToolResults(approvals={result.output.approvals[0].tool_call_id: True})
careful.run_sync(message_history=result.all_messages(), deferred_tool_results=approvals)

agentotel.init(halt_on="recovery_loop")
try:
    support_agent.run_sync(looping)
except agentotel.RunHalted:
    print("halted")
