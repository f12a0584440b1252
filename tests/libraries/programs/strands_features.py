"""This program uses Strands in the ways that `test_features.py` lists, in that order."""

import shop
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.multiagent import GraphBuilder

import agentotel


def make_agent(name, functions):
    model = OpenAIModel(model_id=shop.MODEL)
    return Agent(name=name, model=model, tools=functions, callback_handler=None)


def make_support_agent():
    return make_agent("support_agent", [tool(agentotel.tool(f)) for f in shop.TOOLS])


@tool(name="support_agent")
def delegate(request: str) -> str:
    return str(make_support_agent()(request))


@tool(context=True)
def refund_order(order_id: str, amount: float, tool_context) -> dict:
    tool_context.interrupt("approval")
    return shop.refund_order(order_id, amount)


question, follow_up, *_, looping = shop.QUESTIONS
agent = make_support_agent()
agent(question)
agent(follow_up)

make_agent("manager", [delegate])(question)

careful = make_agent("careful", [tool(shop.get_order), refund_order])
(interrupt,) = careful(question).interrupts
careful([{"interruptResponse": {"interruptId": interrupt.id, "response": "yes"}}])

graph = GraphBuilder()
graph.set_graph_id("front_desk")
graph.set_max_node_executions(1)
graph.add_node(make_support_agent())
graph.build()(question)

agentotel.init(halt_on="recovery_loop")
try:
    make_support_agent()(looping)
except agentotel.RunHalted:
    print("halted")
