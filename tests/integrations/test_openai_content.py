"""What is read from requests and replies, and what of it leaves the process."""

import json
import logging

import openai
import pytest

import agentotel
from tests.integrations import openai_wire as wire
from tests.integrations.openai_wire import FLAT_TOOLS, MODEL, QUESTION, TOOLS, Server

MARKER = "zq7marker"
REMOTE = "agentotel.model.remote_history"


def chat(reply, **request):
    server = Server(reply)
    server.client().chat.completions.create(**{"model": MODEL, "messages": QUESTION} | request)
    return json.loads(server.requests[0].content)


def respond(reply, **request):
    server = Server(reply)
    server.client().responses.create(**{"model": MODEL, "input": "Hi"} | request)
    return json.loads(server.requests[0].content)


@pytest.mark.parametrize("unset", [openai._types.NOT_GIVEN, getattr(openai, "omit", None), None])
def test_unset_markers_are_not_recorded(traced, unset, recwarn, caplog):
    def send():
        options = {"tools": unset, "temperature": unset}
        first = chat(wire.completion("Hi."), **options)
        return first, respond(wire.response("Hi."), instructions=unset, **options)

    agentotel.init(capture_content=True)
    sent = send()
    assert (list(recwarn), caplog.records) == ([], [])
    agentotel.uninstrument()
    assert sent == send()
    assert len(traced.steps) == 2
    for span in traced.steps:
        assert "gen_ai.request.temperature" not in span.attributes
        assert span.attributes["gen_ai.tool.definitions"] == "[]"
        assert [m["role"] for m in json.loads(span.attributes["gen_ai.input.messages"])] == ["user"]


def test_a_message_that_the_application_changes_is_read_again(traced):
    agentotel.init(capture_content=True)
    message = {"role": "user", "content": [{"type": "text", "text": "first"}]}
    for text in ("first", "first", "second"):
        message["content"][0]["text"] = text
        chat(wire.completion("Hi."), messages=[message])
    sent = [json.loads(span.attributes["gen_ai.input.messages"]) for span in traced.steps]
    assert [only["parts"][0]["content"] for (only,) in sent] == ["first", "first", "second"]


def test_a_long_history_drops_no_attribute(traced):
    agentotel.init(capture_content=True)
    messages = [{"role": "user", "content": f"Message {number}"} for number in range(200)]
    tools = [{"type": "function", "function": {"name": f"tool_{n}"}} for n in range(50)]
    with agentotel.run_attributes(conversation_id="c-1"):
        chat(wire.completion("Hi."), messages=messages, tools=tools)
    span = traced.span(f"chat {MODEL}")
    assert span.dropped_attributes == 0
    assert len(json.loads(span.attributes["gen_ai.input.messages"])) == 200
    assert len(json.loads(span.attributes["gen_ai.tool.definitions"])) == 50
    assert span.attributes["gen_ai.conversation.id"] == "c-1"
    assert span.attributes["gen_ai.usage.input_tokens"] == 10


def test_an_inline_image_becomes_its_type_and_size(traced):
    agentotel.init(capture_content=True)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 6_000_000}}
    messages = [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, image]}]
    assert chat(wire.completion("A kettle."), messages=messages)["messages"] == messages
    recorded = [part["content"] for part in wire.parts(*traced.steps, "input")]
    assert recorded == ["What is this?", "image/png, 4500000 bytes"]


def test_cached_tokens_are_part_of_the_input(traced):
    cached = {"cached_tokens": 900}
    usage = {"prompt_tokens": 1000, "prompt_tokens_details": cached}
    chat(wire.completion("Hi.") | {"usage": usage})
    respond(wire.response("Hi.", usage={"input_tokens": 1000, "input_tokens_details": cached}))
    names = "gen_ai.usage.input_tokens", "gen_ai.usage.cache_read.input_tokens"
    assert [[span.attributes[name] for name in names] for span in traced.steps] == [[1000, 900]] * 2


def test_credentials_are_not_exported_even_with_content_on(traced):
    agentotel.init(capture_content=True)
    key = "sk-madeup0123456789abcdefghij"
    refusal = wire.httpx.Response(401, json={"error": {"message": f"Incorrect API key: {key}"}})
    server = Server(wire.completion(None, wire.call(key)), refusal)
    client = server.client(api_key=key, base_url=f"https://me:{key}@model.test/{key}")
    request = {"model": MODEL, "messages": QUESTION, "tools": TOOLS}
    extras = {f"extra_{place}": {"api_key": key} for place in ("headers", "query", "body")}
    with agentotel.agent("support"):
        client.chat.completions.create(**request, **extras)
        with pytest.raises(openai.AuthenticationError):
            client.chat.completions.create(**request, **extras)
    assert b"Incorrect API key" in traced.exported()
    assert key.encode() not in traced.exported()


@pytest.mark.parametrize("capture", [False, True])
def test_content_leaves_only_when_captured(traced, caplog, capture):
    caplog.set_level(logging.DEBUG, "agentotel")
    agentotel.init(capture_content=capture)
    odd = wire.call(id="odd")
    odd["function"]["arguments"] = json.dumps({MARKER: 1, "order_id": {MARKER: MARKER}})
    calls = [wire.call(f"{MARKER}-4711", "invented"), wire.call(id="unknown", name=MARKER), odd]
    error = {"message": f"context length: {MARKER}", "code": MARKER, "type": MARKER}
    client = Server(
        wire.chunks(MARKER, *calls),
        wire.httpx.Response(400, json={"error": error}),
        [wire.chunk({"content": MARKER}), {"error": error}],
        wire.response(MARKER, *calls),
        wire.response(status="failed", error=error),
        {"data": [{"embedding": [1.0]}]},
        wire.completion(MARKER, finish="length"),
    ).client()
    described = [{"type": "function", "function": TOOLS[0]["function"] | {"description": MARKER}}]
    messages = [{"role": role, "content": MARKER, "name": MARKER} for role in ("system", "user")]
    request = {"model": MODEL, "messages": messages, "tools": described, "user": MARKER}

    @agentotel.tool
    def get_order(order_id):
        raise KeyError(order_id)

    @agentotel.agent
    def support(question):
        list(client.chat.completions.create(**request, stream=True, metadata={MARKER: MARKER}))
        with pytest.raises(KeyError):
            get_order(f"{MARKER}-4711")
        messages.append({"role": "assistant", "tool_calls": calls})
        messages.extend(wire.result(call["id"], json.dumps({MARKER: MARKER})) for call in calls)
        for _ in range(2):
            with pytest.raises(openai.APIError):
                list(client.chat.completions.create(**request, stream=True))
        for _ in range(2):
            client.responses.create(
                model=MODEL, input=MARKER, instructions=MARKER, tools=FLAT_TOOLS
            )
        client.embeddings.create(model="small", input=MARKER)
        return client.chat.completions.create(**request).choices[0].message.content

    assert support(MARKER) == MARKER
    rules = {"unknown-tool", "invalid-arguments", "context-overflow", "cut-off-output"}
    assert rules <= set(traced.rules)
    assert (MARKER.encode() in traced.exported()) is capture
    metrics = traced.metrics.get_metrics_data().to_json()
    logs = repr([vars(record) for record in caplog.records])
    for output in metrics, logs:
        assert "unknown-tool" in output
        assert MARKER not in output


@pytest.mark.parametrize(
    ("request_", "remote"),
    [
        ({"tools": FLAT_TOOLS}, None),
        ({"tools": [{"type": "web_search"}]}, True),
        ({"extra_body": {"conversation": "conv_1"}}, True),
        ({"extra_body": {"prompt": {"id": "pmpt_1"}}}, True),
        ({"input": [{"type": "item_reference", "id": "msg_0"}, *QUESTION]}, True),
    ],
)
def test_history_that_the_provider_keeps_is_marked(traced, request_, remote):
    respond(wire.response("Hi."), **request_)
    assert traced.span(f"chat {MODEL}").attributes.get(REMOTE) is remote


def test_a_chat_that_searches_the_web_is_marked(traced):
    chat(wire.completion("Hi."), web_search_options={})
    assert traced.span(f"chat {MODEL}").attributes[REMOTE] is True


def test_a_call_when_no_tool_was_offered_is_unknown(traced):
    chat(wire.completion(None, wire.call()))
    assert traced.rules == ["unknown-tool"]


ORDER = wire.response(None, wire.call())
SHELL = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}


@pytest.mark.parametrize(
    ("reply", "request_"),
    [
        (ORDER, {"input": QUESTION, "tools": [{"type": "namespace", "tools": FLAT_TOOLS}]}),
        (ORDER, {"extra_body": {"prompt": {"id": "pmpt_1"}}}),
        (ORDER, {"tools": FLAT_TOOLS, "previous_response_id": "resp_elsewhere"}),
        (wire.response(output=[SHELL]), {"tools": [{"type": "shell"}]}),
        (wire.response(output=[{"type": "image_generation_call", "result": "AAAA"}]), {}),
        (wire.response(status="queued"), {"extra_body": {"background": True}}),
    ],
    ids=["namespace", "stored prompt", "stored history", "shell", "image", "background"],
)
def test_healthy_responses_have_no_finding(traced, reply, request_):
    respond(reply, **request_)
    agentotel.shutdown()
    assert traced.span(f"chat {MODEL}").status.is_ok
    assert traced.findings == []


def test_an_incomplete_response_is_cut_off(traced):
    details = {"reason": "max_output_tokens"}
    respond(wire.response("Hel", status="incomplete", incomplete_details=details))
    assert traced.rules == ["cut-off-output"]


@pytest.mark.parametrize(
    "reply",
    [
        {},
        {"choices": None, "usage": None},
        {"choices": [{"message": None}], "usage": {"prompt_tokens": "many"}},
        {"choices": [{"message": {"refusal": "I cannot."}}]},
        {"choices": [{"message": {"audio": {"id": "a", "data": "AAAA"}}, "finish_reason": "stop"}]},
    ],
)
def test_unusual_replies_are_no_fault_and_no_finding(traced, reply):
    chat(reply)
    assert traced.span(f"chat {MODEL}").status.is_ok
    assert traced.findings == []
