"""Servers that are only nearly like OpenAI's, and failures that come with status 200."""

import json

import pytest

import agentotel
from tests.integrations import openai_wire as wire
from tests.integrations.openai_wire import MODEL, QUESTION, Server

THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Check both."}]}
TEXT = {"type": "text", "text": "Both shipped."}
FIRST = {"order_id": "A-1001"}
SECOND = {"order_id": "A-1002"}


def chat_span(traced, reply):
    agentotel.init(capture_content=True)
    create = Server(reply).client().chat.completions.create
    list(create(model=MODEL, messages=QUESTION, stream=isinstance(reply, list)))
    return traced.span(f"chat {MODEL}")


def piece(arguments, name="get_order"):
    return wire.chunk({"tool_calls": [{"function": {"name": name, "arguments": arguments}}]})


@pytest.mark.parametrize(
    "reply",
    [
        wire.completion([THOUGHT, TEXT]),
        [wire.chunk({"content": [THOUGHT]}), wire.chunk({"content": [TEXT]}, "stop")],
    ],
    ids=["whole", "streamed"],
)
def test_thinking_among_the_content_is_not_the_answer(traced, reply):
    parts = [(part["type"], part["content"]) for part in wire.parts(chat_span(traced, reply))]
    assert parts == [("reasoning", "Check both."), ("text", "Both shipped.")]


@pytest.mark.parametrize(
    ("pieces", "calls"),
    [
        ([piece(json.dumps(FIRST)), piece(json.dumps(SECOND))], [FIRST, SECOND]),
        ([piece(FIRST), piece(SECOND)], [FIRST, SECOND]),
        ([piece(json.dumps(FIRST)), piece(""), piece(json.dumps(SECOND), None)], [FIRST, SECOND]),
        ([piece('{"a": {"b": 1}'), piece("}"), piece("")], [{"a": {"b": 1}}]),
    ],
    ids=["whole calls", "objects", "name first", "name repeated"],
)
def test_streamed_calls_without_an_index_or_an_id(traced, pieces, calls):
    span = chat_span(traced, [*pieces, wire.chunk({}, "stop")])
    assert [part["arguments"] for part in wire.parts(span)] == calls


@pytest.mark.parametrize(
    "reply",
    [
        wire.completion("Both", finish="error"),
        wire.completion() | {"choices": [{"error": {"code": 502}, "message": {"content": "Both"}}]},
        [wire.chunk({"content": "Both"}), wire.chunk({}, "abort")],
        [wire.chunk(choices=[{"delta": {}, "error": {"code": 502}}])],
    ],
)
def test_a_choice_that_failed_fails_the_call(traced, reply):
    assert chat_span(traced, reply).attributes["error.type"] == "provider_error"
