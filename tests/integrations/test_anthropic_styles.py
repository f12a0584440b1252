"""In every calling style, a traced call is one span, and behaves as a plain one does."""

import asyncio
import gc
import json

import anthropic
import pytest

import agentotel
from tests.integrations import anthropic_wire as wire
from tests.integrations import test_openai_styles as styles
from tests.integrations.anthropic_wire import CLIENTS, MODEL, REQUEST, STALL, Server
from tests.integrations.openai_wire import text_of
from tests.integrations.test_openai_styles import done, entered

SPAN = f"chat {MODEL}"


async def parse(api, request):
    return [await done(api.parse(**request, output_format=styles.Place))]


async def raw(api, request):
    response = await done(api.with_raw_response.create(**request))
    return [type(response), await done(response.parse())]


async def stream_raw(api, request):
    response = await done(api.with_raw_response.create(**request, stream=True))
    return [type(response), *await styles.drain(await done(response.parse()))]


async def text_stream(api, request):
    async with entered(api.stream(**request)) as stream:
        return [*await styles.drain(stream.text_stream), await done(stream.get_final_message())]


WHOLE = [styles.create, parse, raw, styles.streaming_response]
STREAMED = [styles.stream, styles.stream_helper, text_stream, stream_raw, styles.stream_lines]


@pytest.mark.parametrize("kind", CLIENTS)
@pytest.mark.parametrize("beta", [False, True])
@pytest.mark.parametrize("style", WHOLE + STREAMED)
async def test_a_traced_call_is_one_span_and_equals_a_plain_one(traced, kind, beta, style):
    reply = wire.message(styles.TEXT)

    async def observe():
        server = Server(reply if style in WHOLE else wire.events(reply))
        client = server.client(kind)
        seen = await style((client.beta if beta else client).messages, REQUEST)
        (request,) = server.requests
        return [(type(item), repr(item)) for item in seen], request.content, request.headers

    agentotel.init(capture_content=True)
    instrumented = await observe()
    agentotel.uninstrument()
    assert instrumented == await observe()

    (span,) = traced.steps
    assert (span.name, text_of(span)) == (SPAN, styles.TEXT)
    expected = {
        "gen_ai.provider.name": "anthropic",
        "gen_ai.response.id": reply["id"],
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.request.max_tokens": 100,
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
        "server.address": "model.test",
    }
    assert {name: span.attributes.get(name) for name in expected} == expected
    assert span.status.is_ok
    assert traced.findings == []


@pytest.mark.parametrize(
    ("kind", "provider"),
    [
        (anthropic.AnthropicBedrock, "aws.bedrock"),
        (anthropic.AsyncAnthropicBedrock, "aws.bedrock"),
        (anthropic.AnthropicVertex, "gcp.vertex_ai"),
        (anthropic.AsyncAnthropicVertex, "gcp.vertex_ai"),
    ],
)
@pytest.mark.parametrize("style", [styles.create, styles.stream])
async def test_cloud_platforms_are_traced_and_priced(traced, kind, provider, style):
    agentotel.init(capture_content=True)
    reply, model = wire.message("Hello."), f"{MODEL}@20251001"
    reply = wire.events(reply) if style is styles.stream else reply
    if provider == "aws.bedrock":
        model = f"global.anthropic.{MODEL}-20251001-v1:0"
        if style is styles.stream:
            frames = b"".join(map(wire.frame, reply))
            reply = [frames[at : at + 7] for at in range(0, len(frames), 7)]
    await style(Server(reply).client(kind).messages, REQUEST | {"model": model})
    span = traced.span(f"chat {model}")
    assert (text_of(span), span.attributes["gen_ai.provider.name"]) == ("Hello.", provider)
    assert span.attributes["agentotel.model.cost"] == pytest.approx(10 * 1e-6 + 5 * 5e-6)


def test_an_exception_in_a_bedrock_stream_fails_the_span(traced):
    frames = [wire.frame(wire.events(wire.message("Hi."))[0]), wire.frame(exception="Slow down")]
    client = Server(frames).client(anthropic.AnthropicBedrock)
    with pytest.raises(Exception, match="Slow down"):
        list(client.messages.create(**REQUEST, stream=True))
    assert traced.span(SPAN).attributes["error.type"] == "provider_error"


@pytest.mark.parametrize("kind", CLIENTS)
@pytest.mark.parametrize("way", ["with", "close", "drop"])
async def test_a_stream_that_is_left_early_keeps_its_output_so_far(traced, kind, way):
    agentotel.init(capture_content=True)
    client = Server(wire.events(wire.message("Hello there."))).client(kind)
    stream = await done(client.messages.create(**REQUEST, stream=True))
    for _ in range(3):
        await anext(stream) if kind is anthropic.AsyncAnthropic else next(stream)
    if way == "with":
        async with entered(stream):
            pass
    elif way == "close":
        await done(stream.close())
    else:
        del stream
        for _ in range(10):  # The event loop closes an async generator, a layer at a time.
            gc.collect(1 if _ else 2)
            await asyncio.sleep(0)
        gc.collect()
    span = traced.span(SPAN)
    assert text_of(span) == "Hello "
    assert span.attributes["agentotel.step.interruption"] == "cancelled"
    assert not {"gen_ai.usage.output_tokens", "agentotel.model.cost"} & set(span.attributes)
    assert (span.status.is_ok, traced.findings) == (True, [])


@pytest.mark.parametrize("reply", [STALL, [*wire.events(wire.message(wire.use()))[:3], STALL]])
async def test_cancelling_a_call_is_no_fault(traced, reply):
    server = Server(reply)
    request = REQUEST | {"tools": wire.TOOLS}
    task = asyncio.create_task(styles.stream(server.async_client().messages, request))
    await asyncio.wait_for(server.stalled.wait(), 30)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    span = traced.span(SPAN)
    assert span.attributes["agentotel.step.interruption"] == "cancelled"
    assert (span.status.is_ok, traced.findings) == (True, [])


def test_an_error_event_raises_as_usual_and_fails_the_span(traced):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    client = Server([*wire.events(wire.message("Hello."))[:3], error]).client()
    with pytest.raises(anthropic.APIStatusError, match="Overloaded"):
        list(client.messages.create(**REQUEST, stream=True))
    assert traced.span(SPAN).attributes["error.type"] == "provider_error"


@pytest.mark.parametrize("kind", CLIENTS)
@pytest.mark.parametrize("style", [styles.create, styles.stream])
async def test_a_refused_request_raises_as_usual_and_fails_the_span(traced, kind, style):
    error = {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8"}
    client = Server(wire.httpx.Response(400, json={"error": error})).client(kind)
    with pytest.raises(anthropic.BadRequestError):
        await style(client.messages, REQUEST)
    assert traced.span(SPAN).attributes["error.type"] == "anthropic.BadRequestError"
    assert traced.rules == ["context-overflow"]


def ask_again_if_refused(request, call_next):
    response = call_next(request)
    refused = response.http_response.json().get("stop_reason") == "refusal"
    return call_next(request) if refused else response


@pytest.mark.parametrize("middleware", [False, True])
def test_retries_are_one_span_with_the_last_reply(traced, middleware):
    busy = wire.httpx.Response(429, headers={"retry-after-ms": "1"}, json={"error": {"a": 1}})
    replies = [busy, *[wire.message(stop="refusal")] * middleware, wire.message("Hi.")]
    options = {"middleware": [ask_again_if_refused]} if middleware else {}
    Server(*replies).client(max_retries=1, **options).messages.create(**REQUEST)
    span = traced.span(SPAN)
    assert span.attributes["gen_ai.response.finish_reasons"] == ("stop",)
    assert span.status.is_ok


def test_iterators_reach_both_the_provider_and_the_span(traced):
    agentotel.init(capture_content=True)
    server = Server(wire.message("Hi."))
    message = {"role": "user", "content": iter([{"type": "text", "text": "Hello"}])}
    server.client().messages.create(**REQUEST | {"messages": iter([message])})
    assert json.loads(server.requests[0].content)["messages"][0]["content"][0]["text"] == "Hello"
    assert "Hello" in traced.span(SPAN).attributes["gen_ai.input.messages"]


def test_counting_tokens_makes_no_span(traced):
    client = Server({"input_tokens": 3}).client()
    client.messages.count_tokens(model=MODEL, messages=REQUEST["messages"])
    assert traced.spans == []
