"""Gemini's requests and responses. `tests/libraries` runs the client itself."""

import jsonschema_rs
import pytest

from agentotel.integration import Step, StepKind
from agentotel_google_genai import generate
from agentotel_google_genai.declarations import read_declaration


def read(reader, body):
    step = Step(StepKind.MODEL, "gemini-2.5-flash", provider="gcp.gemini")
    reader(step, body)
    return step


def test_an_openapi_schema_becomes_json_schema():
    properties = {
        "max_items": {"type": "ARRAY", "items": {"type": "STRING"}, "max_items": "1"},
        "floor": {"type": "INTEGER", "enum": ["1", "2"], "nullable": True},
    }
    spec = read_declaration(
        {"name": "f", "parameters": {"type": "OBJECT", "properties": properties}}
    )
    assert jsonschema_rs.is_valid(spec.parameters, {"max_items": ["a"], "floor": 1})
    assert jsonschema_rs.is_valid(spec.parameters, {"floor": None})
    assert not jsonschema_rs.is_valid(spec.parameters, {"max_items": ["a", "b"]})


def test_the_chunks_of_an_earlier_reply_are_one_message():
    responses = [{"result": "shipped"}, {"error": "closed"}]
    contents = [
        {"parts": [{"text": "Hi"}]},
        {"role": "model", "parts": [{"text": "Loo"}]},
        {"role": "model", "parts": [{"text": "king."}, {"thoughtSignature": "abc"}]},
        {"role": "user", "parts": [{"functionResponse": {"response": r}} for r in responses]},
    ]
    messages = read(generate.read_request, {"contents": contents}).input_messages
    assert [(m.role, m.text, m.failed, m.media) for m in messages] == [
        ("user", "Hi", False, ()),
        ("assistant", "Looking.", False, ()),
        ("tool", "shipped", False, ()),
        ("tool", '{"error":"closed"}', True, ()),
    ]


@pytest.mark.parametrize("fields", [{"cachedContent": "c/1"}, {"tools": [{"googleSearch": {}}]}])
def test_what_google_holds_is_remote_history(fields):
    assert read(generate.read_request, fields).remote_history


def test_thinking_counts_as_output():
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 9, "thoughtsTokenCount": 50}
    step = read(generate.read_response, {"usageMetadata": usage})
    assert (step.input_tokens, step.output_tokens) == (100, 59)


@pytest.mark.parametrize(
    ("response", "reason", "error"),
    [
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "content_filter", None),
        ({"candidates": [{"finishReason": "RECITATION"}]}, "content_filter", None),
        ({"candidates": [{"finishReason": "MAX_TOKENS"}]}, "length", None),
        (
            {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]},
            "malformed_function_call",
            "provider_error",
        ),
    ],
)
def test_a_reply_that_did_not_finish(response, reason, error):
    step = read(generate.read_response, response)
    assert (step.finish_reason, step.error) == (reason, error)
