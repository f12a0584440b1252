"""The usual shapes of a graph, doing their work well, give no finding."""

import json
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState
from langgraph.types import Command, RetryPolicy, Send
from pydantic import BaseModel

from tests.integrations import openai_wire as wire
from tests.integrations.langchain_parts import (
    ANSWER,
    ask,
    calling,
    chat,
    chat_on,
    get_order,
    line,
    look_up,
    refund,
    values,
)

REQUEST = "My kettle arrived broken. Please refund order A-1001."
REFUNDED = "I have refunded 59.90 for order A-1001."


class Route(BaseModel):
    next: str


class Order(BaseModel):
    order_id: str
    item: str


def paying(id="call_2"):
    return calling("refund", id, order_id="A-1001", amount=59.9)


def speaker(*replies):
    model = chat(*replies)
    return lambda state: {"messages": model.invoke(state["messages"])}


def transfer(target):
    @tool(f"transfer_to_{target}", description=f"Hands over to {target}.")
    def hand_over(state: Annotated[dict, InjectedState], id: Annotated[str, InjectedToolCallId]):
        messages = [*state["messages"], ToolMessage(f"Transferred to {target}", tool_call_id=id)]
        return Command(goto=target, graph=Command.PARENT, update={"messages": messages})

    return hand_over


def router():
    model = chat(calling("Route", next="orders")).with_structured_output(
        Route, method="function_calling"
    )
    builder = StateGraph(MessagesState).add_node("chat", speaker())
    builder.add_node(
        "orders", create_agent(chat(look_up(), paying(), REFUNDED), [get_order, refund])
    )
    builder.add_conditional_edges(START, lambda state: model.invoke(state["messages"]).next)
    builder.compile().invoke(ask(REQUEST))


def draft_and_review():
    turns = iter(["review", "write"] * 2 + ["review", END])
    builder = StateGraph(MessagesState).add_edge(START, "write")
    drafts = speaker("A kettle.", "A fine kettle.", "A fine steel kettle.")
    reviews = speaker("Say more.", "Name the material.", "That is good.")
    builder.add_node("write", lambda state: Command(update=drafts(state), goto=next(turns)))
    builder.add_node("review", lambda state: Command(update=reviews(state), goto=next(turns)))
    builder.compile().invoke(ask("Describe our kettle."))


def supervisor_of_nodes():
    choices = ("research", "write", "research", "write", END)
    model = chat(*(json.dumps({"next": name}) for name in choices)).with_structured_output(Route)
    builder = StateGraph(MessagesState).add_edge(START, "supervisor")
    builder.add_node("supervisor", lambda s: Command(goto=model.invoke(s["messages"]).next))
    for name in ("research", "write"):
        work = speaker(f"First {name}.", f"Second {name}.")
        builder.add_node(name, lambda s, work=work: Command(update=work(s), goto="supervisor"))
    builder.compile().invoke(ask("Write about kettles."))


def supervisor_of_agents():
    turns = calling("transfer_to_orders", "t1"), calling("transfer_to_billing", "t2"), REFUNDED
    supervisor = create_agent(chat(*turns), [transfer("orders"), transfer("billing")])
    builder = StateGraph(MessagesState).add_node("supervisor", supervisor)
    builder.add_node("orders", create_agent(chat(look_up(), ANSWER), [get_order]))
    builder.add_node("billing", create_agent(chat(paying(), REFUNDED), [refund]))
    for source in (START, "orders", "billing"):
        builder.add_edge(source, "supervisor")
    builder.compile().invoke(ask(REQUEST))


def supervisor_that_asks_an_agent_twice():
    names = enumerate(["research", "writer", "research"])
    turns = [calling(f"transfer_to_{name}", f"t{n}") for n, name in names]
    supervisor = create_agent(
        chat(*turns, "Here it is."), [transfer("research"), transfer("writer")]
    )
    builder = StateGraph(MessagesState).add_node("supervisor", supervisor)
    builder.add_node("research", create_agent(chat("Kettles boil water.", "The draft is right.")))
    builder.add_node("writer", create_agent(chat("A kettle is a pot that boils water.")))
    for source in (START, "research", "writer"):
        builder.add_edge(source, "supervisor")
    builder.compile().invoke(ask("Write about kettles, and check the draft."))


def agent_as_a_tool():
    orders = create_agent(chat(look_up(), ANSWER), [get_order], name="orders")

    @tool
    def ask_orders(question: str):
        """Asks the orders desk."""
        return orders.invoke(ask(question))["messages"][-1].content

    model = chat(calling("ask_orders", question="What is in order A-1001?"), ANSWER)
    create_agent(model, [ask_orders]).invoke(ask())


def map_and_reduce():
    def describe(order_id):
        order = get_order.invoke(order_id)
        return {"messages": chat(f"{order_id} is a {order['item']}.").invoke(json.dumps(order))}

    builder = StateGraph(MessagesState).add_node(describe).add_edge("describe", "sum_up")
    builder.add_node("sum_up", speaker("A-1001 is a kettle and A-1002 is a lamp."))
    builder.add_conditional_edges(START, lambda _: [Send("describe", f"A-100{n}") for n in (1, 2)])
    builder.compile().invoke(ask("What are orders A-1001 and A-1002?"))


def code_looks_up_what_a_model_then_repeats():
    def fetch(state):
        return {"messages": ("system", json.dumps(get_order.invoke("A-1002")))}

    graph = line(("classify", speaker("orders")), fetch, ("answer", speaker("A-1002 is a lamp.")))
    graph.invoke(ask("What did I buy last?"))


def only_code():
    def find(state):
        return {"messages": AIMessage(f"Ticket T-48213: {get_order.invoke('A-1002')['item']}.")}

    line(find).invoke(ask("What did I buy last?"))


def retried_node():
    busy = wire.httpx.Response(503, json={"error": {"message": "Busy."}})
    retry = RetryPolicy(initial_interval=0, jitter=False, retry_on=Exception)
    builder = StateGraph(MessagesState).add_edge(START, "answer")
    builder.add_node("answer", speaker(busy, busy, "Hello."), retry_policy=retry)
    builder.compile().invoke(ask("Hi"))


def summarising():
    summary = wire.completion("The customer wants a refund for order A-1001, a kettle at 59.90.")
    summariser = wire.Server(*[summary] * 3)
    middleware = SummarizationMiddleware(
        chat_on(summariser), trigger=("messages", 3), keep=("messages", 2)
    )
    model = chat(look_up(), paying(), REFUNDED)
    create_agent(model, [get_order, refund], middleware=[middleware]).invoke(ask(REQUEST))
    assert summariser.requests


def structured_output_by_tool():
    model = chat(look_up(), calling("Order", "call_2", order_id="A-1001", item="kettle"))
    create_agent(model, [get_order], response_format=ToolStrategy(Order)).invoke(ask())


def structured_output_after_long_work():
    @tool
    def read_page(number: int):
        """Reads a page of the manual."""
        return f"Page {number} is about the kettle."

    pages = [calling("read_page", f"call_{n}", number=n) for n in range(1, 6)]
    model = chat(*pages, calling("Route", "call_9", next="orders"))
    agent = create_agent(model, [read_page], response_format=ToolStrategy(Route))
    agent.invoke(ask("Read the manual and choose a desk."))


def structured_output_by_provider():
    model = chat(look_up(), '{"order_id": "A-1001", "item": "kettle"}')
    create_agent(model, [get_order], response_format=ProviderStrategy(Order)).invoke(ask())


def several_turns():
    model = chat(look_up(), ANSWER, paying(), REFUNDED, "You are welcome.")
    agent = create_agent(model, [get_order, refund], checkpointer=InMemorySaver())
    for question in ("What is order A-1001?", "It is broken. Please refund it.", "Thanks."):
        agent.invoke(ask(question), {"configurable": {"thread_id": "1"}})


@pytest.mark.parametrize(
    "play",
    [
        router,
        draft_and_review,
        supervisor_of_nodes,
        supervisor_of_agents,
        supervisor_that_asks_an_agent_twice,
        agent_as_a_tool,
        map_and_reduce,
        code_looks_up_what_a_model_then_repeats,
        only_code,
        retried_node,
        summarising,
        structured_output_by_tool,
        structured_output_after_long_work,
        structured_output_by_provider,
        several_turns,
    ],
)
def test_a_healthy_graph_has_no_finding(traced, play):
    play()
    assert {"agent"} < set(values(traced, "agentotel.step.kind"))
    assert [(finding.rule, finding.evidence) for finding in traced.findings] == []


def test_agents_that_only_pass_the_work_to_each_other_are_found(traced):
    builder = StateGraph(MessagesState).add_edge(START, "sales")
    for name, other in (("sales", "billing"), ("billing", "sales")):
        turns = [calling(f"transfer_to_{other}", f"{name}_{n}") for n in range(2)]
        builder.add_node(name, create_agent(chat(*turns, "Please call us."), [transfer(other)]))
    builder.compile().invoke(ask(REQUEST))
    assert traced.rules == ["handoff-ping-pong"]
