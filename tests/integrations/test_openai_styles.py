"""In every calling style, a traced call is one span, and behaves as a plain one does."""

import inspect
import json
from contextlib import asynccontextmanager

import openai
import pydantic
import pytest

import agentotel
from tests.integrations import openai_wire as wire
from tests.integrations.openai_wire import MODEL, QUESTION, Server, helpers

TEXT = '{"city": "Tōkyō"}'


class Place(pydantic.BaseModel):
    city: str


async def done(value):
    return await value if inspect.isawaitable(value) else value


async def drain(items):
    return [item async for item in items] if hasattr(items, "__aiter__") else list(items)


@asynccontextmanager
async def entered(manager):
    if hasattr(manager, "__aenter__"):
        async with manager as value:
            yield value
    else:
        with manager as value:
            yield value


async def create(api, request):
    return [await done(api.create(**request))]


async def parse(api, request):
    key = "response_format" if "messages" in request else "text_format"
    return [await done(api.parse(**request, **{key: Place}))]


async def raw(api, request):
    response = await done(api.with_raw_response.create(**request))
    return [type(response), response.text, response.parse()]


async def streaming_response(api, request):
    async with entered(api.with_streaming_response.create(**request)) as response:
        return [type(response), response.is_closed, await done(response.parse())]


async def stream(api, request):
    events = await done(api.create(**request, stream=True))
    return [type(events), type(events.response), *await drain(events)]


async def stream_helper(api, request):
    async with entered(api.stream(**request)) as events:
        return [type(events), *await drain(events)]


async def stream_raw(api, request):
    response = await done(api.with_raw_response.create(**request, stream=True))
    return [type(response), *await drain(response.parse())]


async def stream_lines(api, request):
    async with entered(api.with_streaming_response.create(**request, stream=True)) as response:
        return await drain(response.iter_lines())


WHOLE = [create, parse, raw, streaming_response]
STREAMED = [stream, stream_helper, stream_raw, stream_lines]


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("style", WHOLE + STREAMED)
async def test_a_traced_call_is_one_span_and_equals_a_plain_one(traced, kind, api, style):
    if api == "chat":
        reply = (wire.completion if style in WHOLE else wire.chunks)(TEXT)
    else:
        reply = (wire.response if style in WHOLE else wire.response_events)(TEXT)

    async def observe():
        server = Server(reply)
        client = server.client(kind)
        chat = helpers(client) if style in (parse, stream_helper) else client.chat.completions
        resource, key = (chat, "messages") if api == "chat" else (client.responses, "input")
        seen = await style(resource, {"model": MODEL, key: QUESTION, "temperature": 0})
        (request,) = server.requests
        return [(type(item), repr(item)) for item in seen], request.content, request.headers

    agentotel.init(capture_content=True)
    instrumented = await observe()
    agentotel.uninstrument()
    assert instrumented == await observe()

    (span,) = traced.steps
    assert span.name == f"chat {MODEL}"
    assert wire.text_of(span) == TEXT
    assert wire.parts(span, "input") == [{"type": "text", "content": QUESTION[0]["content"]}]
    expected = {
        "gen_ai.provider.name": "openai",
        "gen_ai.response.model": f"{MODEL}-2024",
        "gen_ai.response.finish_reasons": ("stop",),
        "gen_ai.request.temperature": 0.0,
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 5,
        "gen_ai.tool.definitions": "[]",
        "server.address": "model.test",
        "server.port": 443,
    }
    assert {name: span.attributes.get(name) for name in expected} == expected
    assert span.status.is_ok
    assert traced.findings == []


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
@pytest.mark.parametrize("style", [create, raw, streaming_response])
async def test_embeddings_are_one_span(traced, kind, style):
    data = [{"object": "embedding", "index": 0, "embedding": [0.5, 1.0]}]
    reply = {"model": "small-1", "data": data, "usage": {"prompt_tokens": 3, "total_tokens": 3}}
    seen = await style(Server(reply).client(kind).embeddings, {"model": "small", "input": "kettle"})
    assert seen[-1].data[0].embedding == [0.5, 1.0]
    assert traced.span("embeddings small").attributes["gen_ai.usage.input_tokens"] == 3
    assert traced.findings == []


@pytest.mark.parametrize("kind", [openai.OpenAI, openai.AsyncOpenAI])
@pytest.mark.parametrize("style", [create, stream, streaming_response])
async def test_a_refused_request_raises_as_usual_and_fails_the_span(traced, kind, style):
    error = {"message": "Too long.", "code": "context_length_exceeded"}
    client = Server(wire.httpx.Response(400, json={"error": error})).client(kind)
    with pytest.raises(openai.BadRequestError) as raised:
        await style(client.chat.completions, {"model": MODEL, "messages": QUESTION})
    assert raised.value.body == error
    assert traced.span(f"chat {MODEL}").attributes["error.type"] == "openai.BadRequestError"
    assert traced.rules == ["context-overflow"]


def test_the_clients_own_retries_are_one_span(traced):
    busy = wire.httpx.Response(429, headers={"retry-after-ms": "1"}, json={})
    client = Server(busy, wire.completion("Hi.")).client(max_retries=1)
    client.chat.completions.create(model=MODEL, messages=QUESTION)
    assert traced.span(f"chat {MODEL}").status.is_ok


def test_a_reply_too_short_to_parse_is_still_recorded(traced):
    client = Server(wire.completion('{"ci', finish="length")).client()
    with pytest.raises(openai.LengthFinishReasonError):
        helpers(client).parse(model=MODEL, messages=QUESTION, response_format=Place)
    assert traced.span(f"chat {MODEL}").attributes["gen_ai.usage.output_tokens"] == 5
    assert traced.rules == ["cut-off-output"]


async def test_nothing_starts_before_a_plain_call_would(traced):
    server = Server()
    request = {"model": MODEL, "messages": QUESTION}
    server.async_client().chat.completions.create(**request).close()
    server.client().chat.completions.with_streaming_response.create(**request)
    helpers(server.client()).stream(**request)
    agentotel.shutdown()
    assert (server.requests, traced.spans) == ([], [])


def test_a_client_made_before_init_is_traced_until_uninstrumented(traced):
    agentotel.uninstrument()
    client = Server(wire.completion("One."), wire.completion("Two.")).client()
    create = client.chat.completions.with_raw_response.create
    agentotel.init(integrations=["openai"])
    create(model="first", messages=QUESTION)
    agentotel.uninstrument()
    create(model="second", messages=QUESTION)
    assert [span.name for span in traced.steps] == ["chat first"]


@pytest.mark.parametrize("kind", [openai.AzureOpenAI, openai.AsyncAzureOpenAI])
async def test_azure_is_named_as_the_provider(traced, kind):
    # Azure opens a stream with its content filter's verdict, and an empty id and model.
    server = Server([wire.chunk(id="", model=""), *wire.chunks("Hello.")])
    client = server.client(kind, azure_endpoint="https://shop.test", api_version="2024-10-21")
    await stream(client.chat.completions, {"model": "support", "messages": QUESTION})
    assert server.requests[0].url.path == "/openai/deployments/support/chat/completions"
    attributes = traced.span("chat support").attributes
    assert attributes["gen_ai.provider.name"] == "azure.ai.openai"
    assert attributes["gen_ai.response.model"] == f"{MODEL}-2024"


def test_iterators_reach_both_the_provider_and_the_span(traced):
    agentotel.init(capture_content=True)
    server = Server(wire.completion("Hi."))
    message = {"role": "user", "content": iter([{"type": "text", "text": "Hello"}])}
    server.client().chat.completions.create(
        model=MODEL, messages=iter([message]), tools=iter(wire.TOOLS)
    )
    sent = json.loads(server.requests[0].content)
    assert sent["messages"][0]["content"] == [{"type": "text", "text": "Hello"}]
    assert sent["tools"] == wire.TOOLS
    span = traced.span(f"chat {MODEL}")
    assert wire.parts(span, "input") == [{"type": "text", "content": "Hello"}]
    assert "get_order" in span.attributes["gen_ai.tool.definitions"]


def test_other_endpoints_make_no_span(traced):
    client = Server({"data": []}, {"data": []}).client()
    client.models.list()
    client.chat.completions.list()
    assert traced.spans == []


def test_a_call_that_is_already_being_recorded_is_counted_once(traced):
    agentotel.init(integrations=["openai"])
    with agentotel.model_call(MODEL, messages=QUESTION) as recorded:
        client = Server(wire.completion("Hi.")).client()
        usage = client.chat.completions.create(model=MODEL, messages=QUESTION).usage
        recorded.record("Hi.", input_tokens=usage.prompt_tokens)
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in traced.steps] == [10]
