"""A LangGraph agent. `agentotel.init()` is all that tracing it takes.

    python examples/langgraph_agent.py SCENARIO

Scenarios: healthy, invented-id, loop, false-success, unknown-tool.
The model is scripted, unless OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL) name a real one.
"""

import logging
import os

import scripted_model
import shop
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import agentotel

TOOLS = [shop.get_order, shop.refund]


def build(model):
    def think(state: MessagesState):
        return {"messages": model.invoke([("system", shop.INSTRUCTIONS), *state["messages"]])}

    graph = StateGraph(MessagesState)
    graph.add_node(think).add_node(ToolNode(TOOLS))
    graph.add_edge(START, "think").add_edge("tools", "think")
    graph.add_conditional_edges("think", tools_condition)
    return graph.compile(name="support")


if __name__ == "__main__":
    logging.basicConfig(format="%(name)s: %(message)s")  # Findings are logged too.
    agentotel.init(os.environ.get("OTEL_SERVICE_NAME", "support"))
    question = scripted_model.chosen_question()
    with scripted_model.endpoint() as options:
        model = ChatOpenAI(model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini"), **options)
        state = build(model.bind_tools(TOOLS)).invoke({"messages": [("user", question)]})
    print(f"Customer: {question}\nAgent: {state['messages'][-1].content}")
