"""However a stream stops, its span ends once, with what had come."""

import asyncio
import gc
import gzip
import json

import openai
import pytest
from opentelemetry import trace

import agentotel
from tests.integrations import openai_wire as wire
from tests.integrations.openai_wire import MODEL, QUESTION, STALL, Server, chunk, helpers

REQUEST = {"model": MODEL, "messages": QUESTION}


@pytest.fixture(autouse=True)
def _capture(traced):
    agentotel.init(capture_content=True)


def read(*events):
    return list(Server(list(events)).client().chat.completions.create(**REQUEST, stream=True))


def assert_cancelled(traced, text):
    (span,) = traced.steps
    assert span.status.is_ok
    assert span.attributes["agentotel.step.interruption"] == "cancelled"
    assert not [name for name in span.attributes if name.startswith("gen_ai.usage")]
    assert wire.text_of(span) == text if text else "gen_ai.output.messages" not in span.attributes
    assert traced.findings == []


@pytest.mark.parametrize("how", ["with", "close", "drop", "helper", "shutdown"])
def test_a_stream_left_early_keeps_its_partial_output(traced, how):
    server = Server(wire.chunks("Hello there."))
    client = server.client()
    if how == "helper":
        with helpers(client).stream(**REQUEST) as stream:
            next(stream)
    else:
        stream = client.chat.completions.create(**REQUEST, stream=True)
        assert server.reads == 0
        next(stream)
        assert traced.spans == []
        assert not trace.get_current_span().get_span_context().is_valid
    if how == "with":
        with stream:
            pass
    elif how == "close":
        stream.close()
    elif how == "drop":
        del stream
        gc.collect()
    elif how == "shutdown":
        agentotel.shutdown()
    assert server.reads == 1
    assert_cancelled(traced, "Hello ")


@pytest.mark.parametrize("how", ["with", "close", "drop"])
async def test_an_async_stream_left_early_keeps_its_partial_output(traced, how):
    client = Server(wire.chunks("Hello there.")).async_client()
    stream = await client.chat.completions.create(**REQUEST, stream=True)
    await anext(stream)
    if how == "with":
        async with stream:
            pass
    elif how == "close":
        await stream.close()
    else:
        del stream
        gc.collect()
        await asyncio.sleep(0.01)
    assert_cancelled(traced, "Hello ")


def test_a_stream_that_is_never_read_ends_when_dropped(traced):
    Server(wire.chunks("Hello.")).client().chat.completions.create(**REQUEST, stream=True)
    gc.collect()
    assert_cancelled(traced, None)


def test_a_body_can_outlive_its_stream_object(traced):
    create = Server(wire.chunks("Hello.")).client().chat.completions.with_raw_response.create
    lines = create(**REQUEST, stream=True).http_response.iter_lines()
    gc.collect()
    assert "data: [DONE]" in list(lines)
    assert wire.text_of(*traced.steps) == "Hello."


def test_a_responses_stream_left_early_keeps_its_partial_output(traced):
    client = Server(wire.response_events("Hello there.")).client()
    with client.responses.create(model=MODEL, input="Hi", stream=True) as stream:
        next(event for event in stream if event.type.endswith("delta"))
    assert_cancelled(traced, "Hello ")


@pytest.mark.parametrize("pieces", [1, 2])
def test_half_a_tool_call_is_no_finding(traced, pieces):
    client = Server(wire.chunks(None, wire.call())).client()
    with client.chat.completions.create(**REQUEST, tools=wire.TOOLS, stream=True) as stream:
        for _ in range(pieces):
            next(stream)
    agentotel.shutdown()
    assert wire.parts(traced.span(f"chat {MODEL}"))[0]["name"] == "get_order"
    assert traced.findings == []


@pytest.mark.parametrize("streamed", [False, True])
async def test_cancellation_propagates_and_is_no_fault(traced, streamed):
    server = Server([chunk({"content": "Hel"}), STALL] if streamed else STALL)

    async def ask():
        create = server.async_client().chat.completions.create
        async for _ in await create(**REQUEST, stream=streamed):
            pass

    task = asyncio.create_task(ask())
    await asyncio.wait_for(server.stalled.wait(), 30)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert_cancelled(traced, "Hel" if streamed else None)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("failure", [wire.httpx.ReadError("reset"), {"error": {"message": "Busy"}}])
async def test_a_stream_that_fails_half_way_raises_as_a_plain_one(traced, failure, is_async):
    async def raised():
        server = Server([chunk({"content": "Hel"}), failure])
        try:
            if is_async:
                create = server.async_client().chat.completions.create
                return [item async for item in await create(**REQUEST, stream=True)]
            return list(server.client().chat.completions.create(**REQUEST, stream=True))
        except (openai.APIError, wire.httpx.ReadError) as error:
            return type(error), str(error)

    instrumented = await raised()
    agentotel.uninstrument()
    assert instrumented == await raised()
    (span,) = traced.steps
    assert not span.status.is_ok
    assert wire.text_of(span) == "Hel"


@pytest.mark.parametrize("kind", ["response.failed", "error"])
def test_a_failed_response_fails_its_span_though_nothing_is_raised(traced, kind):
    error = {"code": "server_error", "message": "Busy"}
    failed = {"response": wire.response(status="failed", error=error)}
    last = {"type": kind} | (error if kind == "error" else failed)
    client = Server([*wire.response_events("Hello.")[:-1], last]).client()
    with client.responses.with_streaming_response.create(model=MODEL, input="Hi", stream=True) as r:
        r.read()
    (span,) = traced.steps
    assert span.attributes["error.type"] == "provider_error"
    assert "Busy" in span.status.description


def calls_of(traced):
    return [(part["id"], part["arguments"]) for part in wire.parts(*traced.steps)]


def test_parallel_tool_calls_are_put_together(traced):
    events = wire.chunks(None, wire.call("A-1001", "a"), wire.call("A-1002", "b"))
    read(*(events[index] for index in (0, 3, 1, 4, 5, 2, 6, 7, 8)))
    assert calls_of(traced) == [("a", {"order_id": "A-1001"}), ("b", {"order_id": "A-1002"})]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_parallel_calls_need_no_index_of_their_own(traced, index):
    calls = [wire.call("A-1001", "a") | index, wire.call("A-1002", "b") | index]
    read(chunk({"tool_calls": calls}, "tool_calls"))
    assert calls_of(traced) == [("a", {"order_id": "A-1001"}), ("b", {"order_id": "A-1002"})]


def test_several_choices_are_not_mixed(traced):
    read(
        chunk({"content": "No"}, index=1),
        chunk({"content": "Ye"}),
        chunk({"content": "s"}, "stop"),
        chunk({"content": "pe"}, "length", index=1),
    )
    assert wire.text_of(*traced.steps) == "Yes"
    assert traced.findings == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("zipped", [False, True])
def test_bytes_may_be_cut_anywhere(traced, line_end, zipped):
    events = [json.dumps(event, ensure_ascii=False) for event in wire.chunks("Tōkyō 🙂")[:-1]]
    text = ": keep-alive\n\n" + "".join(f"data:{event}\n\n" for event in events)
    data = text.replace("\n", line_end).encode()
    data, headers = (gzip.compress(data), {"content-encoding": "gzip"}) if zipped else (data, {})
    body = wire.Body(Server(), [bytes([byte]) for byte in data])
    client = Server(wire.httpx.Response(200, headers=headers, stream=body)).client()
    assert len(list(client.chat.completions.create(**REQUEST, stream=True))) == len(events)
    assert wire.text_of(*traced.steps) == "Tōkyō 🙂"


@pytest.mark.parametrize("cut", range(1, len(b'"response":')))
def test_a_span_ends_at_the_last_event_wherever_that_is_cut(traced, cut):
    *events, last = wire.response_events("Hello there.")
    data = f"data: {json.dumps(last)}\n\n".encode()
    cut += data.index(b'"response":')
    client = Server([*events, data[:cut], data[cut:]]).client()
    stream = client.responses.create(model=MODEL, input="Hi", stream=True)
    while next(stream).type != "response.completed":
        pass
    (span,) = traced.steps
    assert wire.text_of(span) == "Hello there."


def test_an_emoji_may_be_split_between_chunks(traced):
    read(chunk({"content": "Hi \ud83d"}), chunk({"content": "\ude42"}, "stop"))
    assert wire.text_of(*traced.steps) == "Hi 🙂"


def test_a_tool_that_runs_in_mid_stream_may_use_the_question(traced):
    @agentotel.tool
    def get_order(order_id):
        return {"order_id": order_id}

    client = Server(wire.chunks(None, wire.call())).client()
    request = {"model": wire.MODEL, "messages": wire.QUESTION, "tools": wire.TOOLS}
    for event in client.chat.completions.create(**request, stream=True):
        if event.choices and event.choices[0].finish_reason:
            get_order("A-1001")
    agentotel.shutdown()
    assert "invented-argument" not in traced.rules


def test_a_message_or_a_tool_that_is_changed_in_place_is_read_again(traced):
    messages = [{"role": "user", "content": "Hello."}]
    tools = json.loads(json.dumps(wire.TOOLS))
    client = Server(wire.chunks("Hi."), wire.chunks("Bye.")).client()
    request = {"model": MODEL, "messages": messages, "tools": tools, "stream": True}
    list(client.chat.completions.create(**request))
    messages[0]["content"] = "Goodbye."
    tools[0]["function"]["parameters"]["required"] = ["parcel"]
    list(client.chat.completions.create(**request))
    first, second = (span.attributes for span in traced.steps if span.name.startswith("chat"))
    for name, word in ("gen_ai.input.messages", "Goodbye"), ("gen_ai.tool.definitions", "parcel"):
        assert word not in first[name]
        assert word in second[name]
