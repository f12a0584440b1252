"""Bedrock's Converse API through the real botocore client, whose requests are never sent."""

import io
import json

import botocore.session
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ClientError, EventStreamError
from urllib3 import HTTPResponse

import agentotel
from tests.dialects.recorder import bedrock_wire as wire
from tests.dialects.recorder.scenarios import Reply, call
from tests.integrations import openai_wire

MODEL = "us.amazon.nova-pro-v1:0"
SPAN = f"chat {MODEL}"
QUESTION = [{"role": "user", "content": [{"text": "Where is order A-1001?"}]}]
TOOL = {"toolSpec": {"name": "get_order", "inputSchema": {"json": openai_wire.SCHEMA}}}
ANSWER = wire.response(Reply("It has shipped."), [], 100, 9)
ASKING = wire.response(call("get_order", order_id="A-1001"), ["use_1"], 100, 9)


def client_with(*bodies, status=200):
    waiting = list(bodies)

    def answer(request, **_):
        body = waiting.pop(0)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        raw = HTTPResponse(io.BytesIO(data), preload_content=False)
        return AWSResponse(request.url, status, {}, raw)

    client = botocore.session.get_session().create_client(
        "bedrock-runtime",
        "us-east-1",
        endpoint_url="https://model.test",
        aws_access_key_id="unused",
        aws_secret_access_key="unused",
    )
    client.meta.events.register("before-send", answer)
    return client


def frames(response):
    return [wire.frame(*event) for event in wire.events(response)]


def stream_of(pieces):
    client = client_with(b"".join(pieces))
    return client.converse_stream(modelId=MODEL, messages=QUESTION)["stream"]


def test_cached_tokens_count_as_input(traced):
    usage = ANSWER["usage"] | {"cacheReadInputTokens": 900, "totalTokens": 1009}
    client_with(ANSWER | {"usage": usage}).converse(modelId=MODEL, messages=QUESTION)
    attributes = traced.span(SPAN).attributes
    assert attributes["gen_ai.usage.input_tokens"] == 1000
    assert attributes["gen_ai.usage.output_tokens"] == 9
    assert attributes["agentotel.model.cost"] > 0
    assert b"A-1001" not in traced.exported()


def test_a_result_with_status_error_is_a_failed_call(traced):
    agentotel.init(capture_content=True)
    client = client_with(ASKING, ANSWER)
    request = {"modelId": MODEL, "toolConfig": {"tools": [TOOL]}}
    reply = client.converse(**request, messages=QUESTION)["output"]["message"]
    image = {"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}}
    result = {"toolUseId": "use_1", "status": "error", "content": [{"text": "closed"}, image]}
    results = {"role": "user", "content": [{"toolResult": result}]}
    client.converse(**request, messages=[*QUESTION, reply, results])
    _, second = (span for span in traced.steps if span.name == SPAN)
    part = openai_wire.parts(second, "input")[0]
    assert (part["response"], part["is_error"]) == ("closed", True)
    assert len({span.context.trace_id for span in traced.steps}) == 1


def test_a_stream_gives_the_same_reply(traced):
    agentotel.init(capture_content=True)
    assert len(list(stream_of(frames(ANSWER)))) == len(frames(ANSWER))
    assert openai_wire.text_of(traced.span(SPAN)) == "It has shipped."
    assert traced.span(SPAN).attributes["gen_ai.usage.input_tokens"] == 100


def test_a_stream_that_is_closed_early_is_no_failure(traced):
    stream = stream_of(frames(ANSWER))
    next(iter(stream))
    stream.close()
    assert "error.type" not in traced.span(SPAN).attributes


def test_an_exception_in_a_stream_fails_the_call(traced):
    failure = wire.frame("throttlingException", {"message": "Slow down"}, "exception")
    with pytest.raises(EventStreamError):
        list(stream_of([*frames(ANSWER)[:2], failure]))
    assert traced.span(SPAN).attributes["error.type"].endswith("EventStreamError")


def test_a_refused_request_fails_the_call(traced):
    client = client_with({"__type": "ValidationException", "message": "No"}, status=400)
    with pytest.raises(ClientError):
        client.converse(modelId=MODEL, messages=QUESTION)
    assert traced.span(SPAN).attributes["error.type"].endswith("ValidationException")


def test_a_malformed_reply_fails_the_call(traced):
    malformed = ANSWER | {"stopReason": "malformed_tool_use"}
    client_with(malformed).converse(modelId=MODEL, messages=QUESTION)
    assert traced.span(SPAN).attributes["error.type"] == "provider_error"


def test_other_operations_have_no_span(traced):
    client_with({}).invoke_model(modelId=MODEL, body=b"{}")
    assert not traced.spans
