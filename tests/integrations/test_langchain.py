"""Models, tools, retrievers and chains, with no graph round them."""

import asyncio
import gc
import json
import logging
import subprocess
import sys
import threading
from typing import Annotated

import openai
import pytest
from langchain.agents import create_agent
from langchain_core.caches import InMemoryCache
from langchain_core.documents import Document
from langchain_core.language_models import (
    FakeStreamingListLLM,
    GenericFakeChatModel,
)
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import InjectedToolArg, StructuredTool, ToolException, tool
from pydantic import ValidationError

import agentotel
from agentotel.integration import Integration
from examples import shop
from tests.integrations import openai_wire as wire
from tests.integrations.langchain_parts import (
    ANSWER,
    QUESTION,
    ask,
    calling,
    chat,
    chat_on,
    get_order,
    look_up,
    paths,
    values,
)

CHAT = f"chat {wire.MODEL}"
MARKER = "violet-marmot"
INTERRUPTION = "agentotel.step.interruption"


class Manual(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document(f"{MARKER}: order A-1001 is a kettle.")]


def fake(*replies, **options):
    return GenericFakeChatModel(messages=iter(replies), **options)


def request(tool, **arguments):
    return {"type": "tool_call", "id": "call_1", "name": tool.name, "args": arguments}


async def play(style, runnable, input):
    """The result, as text, of a call in any style."""
    if style == "stream":
        pieces = list(runnable.stream(input))
    elif style == "astream":
        pieces = [piece async for piece in runnable.astream(input)]
    else:
        result = getattr(runnable, style)([input] if "batch" in style else input)
        result = await result if style.startswith("a") else result
        pieces = result if "batch" in style else [result]
    return "".join(getattr(piece, "content", piece) for piece in pieces)


STYLES = ["invoke", "ainvoke", "stream", "astream", "batch", "abatch"]


@pytest.mark.parametrize("style", STYLES)
async def test_a_model_call_is_one_span_and_the_same_request(traced, style):
    agentotel.init(capture_content=True)
    reply = wire.chunks(ANSWER) if "stream" in style else wire.completion(ANSWER)
    server = wire.Server(reply, reply)
    chain = ChatPromptTemplate(["{q}"]) | chat_on(server, temperature=0.5) | StrOutputParser()
    assert await play(style, chain, {"q": QUESTION}) == ANSWER
    agentotel.uninstrument()
    assert await play(style, chain, {"q": QUESTION}) == ANSWER

    assert server.requests[0].content == server.requests[1].content
    (span,) = traced.steps
    assert (span.name, wire.text_of(span)) == (CHAT, ANSWER)
    assert QUESTION in span.attributes["gen_ai.input.messages"]
    expected = {
        "gen_ai.provider.name": "openai",
        "gen_ai.request.temperature": 0.5,
        "gen_ai.response.model": f"{wire.MODEL}-2024",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
    }
    assert {name: span.attributes.get(name) for name in expected} == expected


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("kind", ["chat", "no streaming", "text"])
async def test_models_of_any_provider_are_traced(traced, style, kind):
    agentotel.init(capture_content=True)
    if kind == "text":
        model = FakeStreamingListLLM(responses=[ANSWER])
    else:
        model = fake(ANSWER, disable_streaming=kind != "chat")
    assert await play(style, model, QUESTION) == ANSWER
    (span,) = traced.steps
    assert wire.text_of(span) == ANSWER


def test_the_responses_api_is_read(traced):
    agentotel.init(capture_content=True)
    model = chat(wire.response("Looking.", wire.call()), use_responses_api=True)
    with agentotel.agent("support"):
        model.bind_tools([get_order]).invoke(QUESTION)
    span = traced.span(CHAT)
    assert [part["type"] for part in wire.parts(span)] == ["text", "tool_call"]
    assert span.attributes["gen_ai.response.finish_reasons"] == ("tool_calls",)
    assert "agentotel.model.remote_history" not in span.attributes


def test_a_providers_own_blocks_are_read(traced):
    agentotel.init(capture_content=True)
    call = {"id": "toolu_1", "name": "get_order", "args": {"order_id": "A-1001"}}
    blocks = [
        {"type": "thinking", "thinking": "Look it up.", "signature": "abc"},
        {"type": "text", "text": "One moment."},
        {"type": "tool_use", "id": "toolu_1", "name": "get_order", "input": call["args"]},
    ]
    reply = AIMessage(blocks, tool_calls=[call], response_metadata={"stop_reason": "tool_use"})
    with agentotel.agent("support"):
        fake(reply).invoke(QUESTION, tools=[{"name": "get_order", "input_schema": wire.SCHEMA}])
    span = traced.span("chat GenericFakeChatModel")
    assert [part["type"] for part in wire.parts(span)] == ["reasoning", "text", "tool_call"]
    assert json.loads(span.attributes["gen_ai.tool.definitions"])[0]["parameters"] == wire.SCHEMA


def test_a_hosted_tool_means_history_that_we_cannot_see(traced):
    fake("It rains.").invoke("Weather?", tools=[{"type": "web_search"}])
    assert values(traced, "agentotel.model.remote_history") == [True]


def test_arguments_that_are_not_json_are_a_finding(traced):
    broken = wire.call() | {"function": {"name": "get_order", "arguments": "order A-1001"}}
    with agentotel.agent("support"):
        chat(wire.completion(None, broken)).bind_tools([get_order]).invoke(QUESTION)
    assert traced.rules == ["invalid-arguments"]


def test_a_model_that_keeps_its_tools_to_itself_is_not_accused(traced):
    class Keeper(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    call = AIMessage("", tool_calls=[request(get_order, order_id="A-1001")])
    create_agent(Keeper(messages=iter([call, ANSWER])), [get_order]).invoke(ask())
    assert traced.span("execute_tool get_order")
    assert traced.rules == []


def test_cached_input_is_part_of_the_input(traced):
    usage = {"prompt_tokens": 1000, "completion_tokens": 5, "total_tokens": 1005}
    usage["prompt_tokens_details"] = {"cached_tokens": 900}
    chat(wire.completion(ANSWER) | {"usage": usage}).invoke(QUESTION)
    assert values(traced, "gen_ai.usage.input_tokens") == [1000]
    assert values(traced, "gen_ai.usage.cache_read.input_tokens") == [900]


def test_a_reply_from_langchains_cache_uses_no_tokens(traced):
    model = chat(ANSWER, cache=InMemoryCache())
    assert model.invoke(QUESTION).content == model.invoke(QUESTION).content
    assert paths(traced) == [CHAT, CHAT]
    assert values(traced, "gen_ai.usage.input_tokens") == [10]


@pytest.mark.parametrize("leave", ["close", "drop", "aclose", "adrop", "aclose elsewhere"])
async def test_a_stream_that_is_left_ends_with_what_came(traced, caplog, leave):
    agentotel.init(capture_content=True)
    model = chat(wire.chunks(ANSWER))
    stream = model.astream(QUESTION) if leave.startswith("a") else model.stream(QUESTION)
    first = await anext(stream) if leave.startswith("a") else next(stream)
    with agentotel.tool("between"):
        pass
    if leave == "close":
        stream.close()
    elif "aclose" in leave:
        await (stream.aclose() if leave == "aclose" else asyncio.ensure_future(stream.aclose()))
    del stream
    gc.collect(0)
    for _ in range(10):
        await asyncio.sleep(0)

    assert paths(traced) == [CHAT, "execute_tool between"]
    span = traced.span(CHAT)
    assert (wire.text_of(span), span.attributes[INTERRUPTION]) == (first.content, "cancelled")
    assert span.status.is_ok
    assert "gen_ai.usage.output_tokens" not in span.attributes
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


async def test_cancelling_is_no_fault(traced):
    server = wire.Server(wire.STALL)
    task = asyncio.ensure_future(create_agent(chat_on(server)).ainvoke(ask()))
    await server.stalled.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert values(traced, INTERRUPTION) == ["cancelled"] * 3
    assert (values(traced, "error.type"), traced.rules) == ([], [])


def test_a_providers_error_reaches_the_caller(traced):
    refusal = wire.httpx.Response(429, json={"error": {"message": "Slow down."}})
    with pytest.raises(openai.RateLimitError):
        chat(refusal).invoke(QUESTION)
    (error,) = values(traced, "error.type")
    assert error.endswith("RateLimitError")


def test_bad_input_raises_as_it_does_untraced(traced):
    stream = fake("Hi").stream(3)
    with pytest.raises(ValueError, match="Invalid input type"):
        next(stream)


def test_a_long_history_and_many_tools_crowd_nothing_out(traced):
    agentotel.init(capture_content=True)
    tools = [{"name": f"tool_{n}", "parameters": wire.SCHEMA} for n in range(50)]
    chat(ANSWER).bind_tools(tools).invoke([HumanMessage(f"Line {n}") for n in range(200)])
    span = traced.span(CHAT)
    assert (span.dropped_attributes, span.attributes["gen_ai.usage.input_tokens"]) == (0, 10)


def test_an_image_is_replaced_by_its_type_and_size(traced):
    agentotel.init(capture_content=True)
    server, url = wire.Server(wire.completion("A kettle.")), f"data:image/png;base64,{'A' * 2**23}"
    parts = [{"type": "text", "text": "What?"}, {"type": "image_url", "image_url": {"url": url}}]
    chat_on(server).invoke([HumanMessage(parts)])
    recorded = [part["content"] for part in wire.parts(traced.span(CHAT), "input")]
    assert recorded == ["What?", "image/png, 6291456 bytes"]
    assert url.encode() in server.requests[0].content


def test_unset_markers_and_keys_among_the_options_are_not_recorded(traced):
    agentotel.init(capture_content=True)
    options = {"temperature": openai.NOT_GIVEN, "top_p": None}
    chat(ANSWER).invoke(QUESTION, extra_headers={"x-key": MARKER}, **options)
    unset = {"gen_ai.request.temperature", "gen_ai.request.top_p"}
    assert unset.isdisjoint(traced.span(CHAT).attributes)
    assert MARKER.encode() not in traced.exported()


@pytest.mark.parametrize("style", ["invoke", "ainvoke", "batch", "abatch"])
async def test_a_tool_is_one_span_with_its_call_id(traced, style):
    agentotel.init(capture_content=True)
    result = await play(style, get_order, request(get_order, order_id="A-1001"))
    (span,) = traced.steps
    assert span.name == "execute_tool get_order"
    assert span.attributes["gen_ai.tool.call.id"] == "call_1"
    assert span.attributes["gen_ai.tool.call.arguments"] == '{"order_id":"A-1001"}'
    assert json.loads(span.attributes["gen_ai.tool.call.result"]) == json.loads(result)


async def test_injected_arguments_are_not_the_models(traced):
    agentotel.init(capture_content=True)

    @tool
    async def greet(name: str, user: Annotated[str, InjectedToolArg] = "") -> str:
        """Greets."""
        return f"Hello, {name}"

    await greet.ainvoke({"name": "Ann", "user": MARKER})
    await greet.ainvoke("Ann")
    assert values(traced, "gen_ai.tool.call.arguments") == ['{"name":"Ann"}'] * 2


@pytest.mark.parametrize("how", ["raised", "handled", "returned", "invalid"])
def test_a_failed_tool_is_an_error_however_it_says_so(traced, how):
    def pay(amount: int):
        """Pays."""
        if how == "returned":
            return ToolMessage("No.", tool_call_id="call_1", status="error")
        raise ToolException("No.")

    paying = StructuredTool.from_function(pay, handle_tool_error=how == "handled")
    call = request(paying, amount="much" if how == "invalid" else 1)
    if how in ("handled", "returned"):
        assert paying.invoke(call).content == "No."
    else:
        with pytest.raises(ToolException if how == "raised" else ValidationError):
            paying.invoke(call)
    assert not traced.span("execute_tool pay").status.is_ok


def test_awkward_values_pass_through_a_tool_untouched(traced):
    agentotel.init(capture_content=True)

    @tool
    def keep(cycle: dict, lock: object, rows: object):
        """Keeps."""
        return "注文\ud83d"

    cycle, rows = {}, (n for n in range(3))
    cycle["self"] = cycle
    assert keep.invoke({"cycle": cycle, "lock": threading.Lock(), "rows": rows}) == "注文\ud83d"
    assert list(rows) == [0, 1, 2]
    assert "注文\ufffd".encode() in traced.exported()


def test_a_decorated_function_as_a_tool_is_one_step_and_keeps_its_options(traced):
    refund = tool(agentotel.tool(shop.refund, effect="write", requires=["get_order"]))
    model = chat(calling("refund", order_id="A-1001", amount=59.9), "I have refunded it.")
    create_agent(model, [get_order, refund]).invoke(ask("Refund 59.90 for order A-1001."))
    assert traced.span("execute_tool refund").attributes["agentotel.tool.effect"] == "write"
    assert traced.rules == ["skipped-prerequisite"]


@pytest.mark.parametrize("style", STYLES[:4])
async def test_a_rag_chain_is_one_run(traced, style):
    prompt = ChatPromptTemplate(["{documents} {question}"])
    chain = {"documents": Manual(), "question": RunnablePassthrough()} | prompt | fake(ANSWER)
    assert await play(style, chain.with_config(run_name="rag"), QUESTION) == ANSWER
    below = ["retrieval Manual", "chat GenericFakeChatModel"]
    assert paths(traced) == ["invoke_agent rag", *(f"invoke_agent rag > {name}" for name in below)]
    assert traced.rules == []


def test_a_retriever_records_its_query_and_documents(traced):
    agentotel.init(capture_content=True)
    Manual().invoke(QUESTION)
    assert values(traced, "gen_ai.retrieval.query.text") == [QUESTION]
    assert MARKER in values(traced, "gen_ai.retrieval.documents")[0]


@pytest.mark.parametrize("capture", [False, True])
def test_content_leaves_only_when_asked_for(traced, capture):
    agentotel.init(capture_content=capture)

    @tool
    def search(query: str):
        """Searches the violet-marmot."""
        raise ValueError(Manual().invoke(query)[0].page_content)

    model = chat(calling(MARKER, query=MARKER), calling("search", query=MARKER))
    with pytest.raises(ValueError, match=MARKER):
        create_agent(model, [search], system_prompt=MARKER).invoke(ask(MARKER))
    assert {"unknown-tool", "crashed-run"} <= set(traced.rules)
    assert (MARKER.encode() in traced.exported()) == capture


def test_switching_on_twice_and_off(traced):
    agent = create_agent(chat(*[look_up(), ANSWER] * 3), [get_order])
    agentotel.init(integrations=["langchain", "langgraph", "openai"])
    agent.invoke(ask())
    assert values(traced, "gen_ai.usage.output_tokens").count(5) == 2
    once = paths(traced)
    agentotel.uninstrument("langchain", "langgraph", "openai")
    agent.invoke(ask())
    assert paths(traced) == once
    agentotel.init(integrations=["langchain", "langgraph"])
    agent.invoke(ask())
    assert paths(traced) == once * 2


def test_an_unsupported_version_gets_one_warning(traced, monkeypatch, caplog):
    agentotel.uninstrument()
    installed = Integration.installed_version
    monkeypatch.setattr(
        Integration,
        "installed_version",
        lambda self: "0.1.0" if self.distribution == "langchain-core" else installed(self),
    )
    for _ in range(2):
        agentotel.init(integrations=["langchain"])
    assert get_order.invoke("A-1001")["item"] == "kettle"
    assert traced.steps == []
    (warning,) = caplog.messages
    assert warning.startswith("langchain-core 0.1.0 is not traced")


def test_switching_on_imports_none_of_langchain():
    code = "import agentotel, sys; agentotel.init(); assert 'langchain_core' not in sys.modules;"
    code += "import langchain_core; assert 'langchain_core.tools' not in sys.modules"
    quiet = {"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"}
    subprocess.run([sys.executable, "-c", code], env=quiet, check=True, timeout=60)


@pytest.mark.parametrize("labels", [{"ls_model_name": "house-model"}, {"ls_provider": "house"}])
def test_a_models_own_labels_do_not_rename_it(traced, labels):
    chat("Hello.", metadata=labels).invoke("Hi")
    (span,) = traced.steps
    assert span.attributes["gen_ai.request.model"] == wire.MODEL
    assert span.attributes["gen_ai.provider.name"] == "openai"
