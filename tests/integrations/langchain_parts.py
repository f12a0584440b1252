"""Real LangChain and LangGraph objects round a scripted OpenAI server."""

import os

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from examples import shop
from tests.integrations import openai_wire as wire

os.environ.update(LANGSMITH_TRACING="false", LANGSMITH_TRACING_V2="false")
os.environ.update(LANGCHAIN_TRACING="false", LANGCHAIN_TRACING_V2="false")

QUESTION = "Where is order A-1001?"
ANSWER = "Order A-1001 is a kettle."
get_order, refund = tool(shop.get_order), tool(shop.refund)


def ask(question=QUESTION):
    return {"messages": [{"role": "user", "content": question}]}


def chat(*replies, **options):
    """A reply is a text, or anything that `openai_wire.Server` can send."""
    server = wire.Server(*(wire.completion(r) if isinstance(r, str) else r for r in replies))
    return chat_on(server, **options)


def chat_on(server, **options):
    transport = wire.httpx.MockTransport(server)
    return ChatOpenAI(
        model=wire.MODEL,
        api_key="unused",
        base_url="https://model.test/v1",
        max_retries=0,
        http_client=wire.httpx.Client(transport=transport),
        http_async_client=wire.httpx.AsyncClient(transport=transport),
        **options,
    )


def calling(name="get_order", id="call_1", **arguments):
    function = {"name": name, "arguments": wire.json.dumps(arguments)}
    return wire.completion(None, {"id": id, "type": "function", "function": function})


def look_up(id="call_1"):
    return calling("get_order", id, order_id="A-1001")


def line(*nodes, **options):
    """A graph that runs these nodes in order. Each is a function, or a name and a function."""
    builder = StateGraph(MessagesState).add_sequence(nodes)
    return builder.add_edge(START, next(iter(builder.nodes))).compile(**options)


def paths(traced):
    """Each step by its name and those above it, in the order that they started."""
    spans = {span.context.span_id: span for span in traced.steps}

    def path(span):
        parent = span.parent and spans.get(span.parent.span_id)
        return f"{path(parent)} > {span.name}" if parent else span.name

    return [path(span) for span in sorted(traced.steps, key=lambda span: span.start_time)]


def values(traced, attribute):
    return [span.attributes[attribute] for span in traced.steps if attribute in span.attributes]
