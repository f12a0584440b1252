"""Each format's reader, and the same messages read without knowing their format."""

import pytest

from agentotel.formats.messages import (
    anthropic,
    bedrock,
    gemini,
    langchain,
    mixed,
    openai_chat,
    openai_responses,
    parts,
    vercel,
)
from agentotel.model.messages import Message, ToolCall

ORDER = {"order": 7}
EXCHANGES = {
    parts: (
        {
            "role": "assistant",
            "parts": [{"type": "tool_call", "id": "c", "name": "pay", "arguments": ORDER}],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "paid"}]},
    ),
    openai_chat: (
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "function": {"name": "pay", "arguments": ORDER}}],
        },
        {"role": "tool", "tool_call_id": "c", "content": "paid"},
    ),
    openai_responses: (
        {"type": "function_call", "id": "item", "call_id": "c", "name": "pay", "arguments": ORDER},
        {"type": "function_call_output", "call_id": "c", "output": "paid"},
    ),
    anthropic: (
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": "pay", "input": ORDER}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c", "content": "paid"}],
        },
    ),
    langchain: (
        {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "pay", "args": ORDER}]},
        {"type": "tool", "tool_call_id": "c", "content": "paid"},
    ),
    gemini: (
        {"role": "model", "parts": [{"functionCall": {"id": "c", "name": "pay", "args": ORDER}}]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c", "response": "paid"}}]},
    ),
    bedrock: (
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c", "name": "pay", "input": ORDER}}],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "paid"}]}}],
        },
    ),
    vercel: (
        {
            "role": "assistant",
            "content": [
                {"type": "tool-call", "toolCallId": "c", "toolName": "pay", "input": ORDER}
            ],
        },
        {
            "role": "tool",
            "content": [
                {
                    "type": "tool-result",
                    "toolCallId": "c",
                    "output": {"type": "text", "value": "paid"},
                }
            ],
        },
    ),
}


@pytest.mark.parametrize("own", EXCHANGES, ids=lambda module: module.__name__)
def test_a_call_and_its_result_are_the_same_in_every_format(own):
    request, result = EXCHANGES[own]
    for reader in (own, mixed):
        assert reader.read(request) == [
            Message("assistant", "", (ToolCall("c", "pay", '{"order":7}'),))
        ]
        assert reader.read(result) == [Message("tool", "paid", call_id="c")]


@pytest.mark.parametrize("reader", [anthropic, langchain, mixed])
def test_a_text_document_is_read_whoever_carries_it(reader):
    document = {"type": "document", "title": "Terms", "source": {"type": "text", "data": "30 days"}}
    assert reader.read({"role": "user", "content": [document]}) == [
        Message("user", "Terms\n30 days")
    ]


def test_deeply_nested_results_are_not_followed():
    block = {"type": "text", "text": "paid"}
    for _ in range(100):
        block = {"type": "tool_result", "content": [block]}
    (result,) = mixed.read({"role": "user", "content": [block]})
    assert result.media == ("tool_result",)
