"""Forms and situations that the recordings do not have."""

import json
from dataclasses import replace

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from agentotel.formats import dialects
from agentotel.formats.dialects import payloads
from agentotel.formats.otlp import logs
from agentotel.formats.spans.span import FormatError, Span
from agentotel.model.messages import Message, ToolCall
from tests.dialects import support

ARGUMENTS = {"id": 7}
CALL = {"id": "c1", "name": "get"}
CONVERSATIONS = {
    "anthropic": [
        {"role": "assistant", "content": [{"type": "tool_use", "input": ARGUMENTS} | CALL]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "paid"}],
        },
    ],
    "responses": [
        {
            "type": "function_call",
            "id": "fc",
            "call_id": "c1",
            "name": "get",
            "arguments": '{"id": 7}',
        },
        {"type": "function_call_output", "call_id": "c1", "output": "paid"},
    ],
    "gemini": [
        {"role": "model", "parts": [{"functionCall": CALL | {"args": ARGUMENTS}}]},
        {"role": "user", "parts": [{"functionResponse": CALL | {"response": "paid"}}]},
    ],
    "langchain": [
        {
            "type": "ai",
            "data": {"type": "ai", "content": "", "tool_calls": [CALL | {"args": ARGUMENTS}]},
        },
        {"lc": 1, "kwargs": {"type": "tool", "id": "m", "content": "paid", "tool_call_id": "c1"}},
    ],
}


@pytest.mark.parametrize("form", CONVERSATIONS)
def test_each_providers_messages_read_alike(form):
    assert payloads.messages(CONVERSATIONS[form]) == [
        Message("assistant", tool_calls=(ToolCall.of("c1", "get", ARGUMENTS),)),
        Message("tool", "paid", call_id="c1"),
    ]


def test_a_repeated_message_is_built_once():
    history = json.dumps(CONVERSATIONS["anthropic"])
    first, second = (payloads.messages(json.loads(history)) for _ in range(2))
    assert first[0] is second[0]


def changed(name, old, new):
    """A recording with some text replaced in what the tools returned and the models were sent."""
    for span in support.spans(support.recording(name)):
        attributes = {
            key: value.replace(old, new) if "input.messages" in key or "result" in key else value
            for key, value in span.attributes.items()
        }
        yield replace(span, attributes=attributes)


@pytest.mark.parametrize("mask", ["[REDACTED]", "__REDACTED__", "[Scrubbed due to 'session']"])
def test_a_redacted_source_leaves_the_rule_unchecked(mask):
    (run,), found = support.check([changed("otel-langchain/healthy", "ORD-1001", mask)])
    assert "invented-argument" not in support.rules(found)
    assert "invented-argument" in run.unchecked
    _, found = support.check([changed("otel-langchain/healthy", "ORD-1001", "none")])
    assert "invented-argument" in support.rules(found)


@pytest.mark.parametrize("exception", ["langgraph.errors.GraphInterrupt", "CancelledError"])
def test_a_pause_or_a_cancellation_is_no_crash(exception):
    spans = [
        replace(span, events=[("exception", {"exception.type": exception})])
        if span.failed
        else span
        for span in support.spans(
            support.recording("openinference-langchain/tool_raises_unhandled")
        )
    ]
    assert support.check([spans])[1] == []


def test_an_agent_whose_parent_is_in_another_service_is_whole():
    spans = support.spans(support.recording("pydantic-ai/false_success"))
    (run,), found = support.check([[replace(s, parent_id=s.parent_id or "a" * 16) for s in spans]])
    assert (run.ending, support.rules(found)) == ("finished", ["false-success"])


@pytest.mark.parametrize(
    "junk", [None, 7, "", "[", "[7, null]", '[{"role": 1, "parts": 2}]', [[]], {}]
)
def test_a_value_of_the_wrong_type_raises_nothing(junk):
    for emitter in support.EMITTERS:
        spans = {s.name: s for s in support.spans(support.recording(f"{emitter}/false_success"))}
        for span in spans.values():
            kept = {k: v for k, v in span.attributes.items() if k in dialects.DIALECTS}
            events = [(name, dict.fromkeys(fields, junk)) for name, fields in span.events]
            spoilt = replace(
                span, attributes=dict.fromkeys(span.attributes, junk) | kept, events=events
            )
            assert dialects.read(spoilt).body.span_id == span.span_id


def test_a_cycle_of_parents_ends():
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get"}
    ids = [digit * 16 for digit in "1234"]
    spans = [Span("a" * 32, ids[i], ids[i - 1], "x", 1, 2, tool if i % 2 else {}) for i in range(4)]
    assert len(support.check([spans], live=True)[0]) == 1


def test_only_a_models_log_records_are_read():
    body = {"kvlistValue": {"values": [{"key": "content", "value": {"stringValue": "Hello"}}]}}
    records = [{"eventName": "gen_ai.user.message", "body": body}, {"body": {"stringValue": "up"}}]
    request = ParseDict(
        {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}, ExportLogsServiceRequest()
    )
    for record in request.resource_logs[0].scope_logs[0].log_records:
        record.trace_id, record.span_id = b"t" * 16, b"s" * 8
    (logged,) = map(dialects.read, logs.read_proto(request))
    assert logged.logged
    assert logged.body.input_messages == [Message("user", "Hello")]
    with pytest.raises(FormatError, match="resourceLogs"):
        logs.read_json({"resourceLogs": [7]})


@pytest.mark.parametrize("kind", [["tool"], {"name": "tool"}])
def test_a_span_kind_that_is_no_text_makes_a_plain_span(kind):
    span = Span("a" * 32, "b" * 16, None, "work", 1, 2, {"traceloop.span.kind": kind})
    assert dialects.read(span).body.kind == "other"
