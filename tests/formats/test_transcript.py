import pytest

from agentotel.formats import transcript
from agentotel.formats.messages import openai_chat
from agentotel.formats.spans.span import FormatError
from agentotel.model.messages import Message, ToolCall
from tests.formats import samples

USER = {"role": "user", "content": "Hello"}
REPLY = {"role": "assistant", "content": "Hi"}


def call(id, name):
    return {"id": id, "function": {"name": name, "arguments": "{}"}}


def test_each_reply_and_result_is_a_step_and_the_root_is_last():
    steps = transcript.read(samples.transcript(), "unused").steps
    assert [(step.kind, step.message_index) for step in steps] == [
        ("model", 1),
        ("tool", 2),
        ("model", 3),
        ("agent", 0),
    ]
    assert [tool.name for tool in steps[0].tools] == ["get_order", "refund"]
    assert (steps[1].input, steps[1].output) == ('{"order_id":"A-1001"}', '{"status": "shipped"}')


def test_a_transcript_without_an_id_is_named_after_its_place():
    assert transcript.read({"messages": [USER]}, "f:3").id == "f:3"
    assert transcript.read({"id": 0, "messages": [USER]}, "f:3").id == "0"


def test_parallel_results_find_their_calls_in_any_order():
    messages = [
        {"role": "assistant", "tool_calls": [call("1", "first"), call("2", "second")]},
        {"role": "tool", "tool_call_id": "2", "content": "b", "is_error": True},
        {"role": "tool", "tool_call_id": "1", "content": "a"},
    ]
    tools = transcript.read({"messages": messages}, "f").steps[1:3]
    assert [(s.name, s.output, s.error) for s in tools] == [
        ("second", "b", "tool_error"),
        ("first", "a", None),
    ]


def test_the_older_function_calling_form_is_read():
    messages = [
        {"role": "Assistant", "function_call": {"name": "look", "arguments": '{"a": 1}'}},
        {"role": "function", "name": "look", "content": "found"},
    ]
    tool = transcript.read({"messages": messages}, "f").steps[1]
    assert (tool.name, tool.input, tool.output) == ("look", '{"a":1}', "found")


def test_media_is_described_and_not_kept():
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 400}}
    message = openai_chat.read_message(
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, image]}
    )
    assert message == Message("user", "Hi", media=("image/png, 300 bytes",))


def test_malformed_arguments_are_kept_as_written():
    written = {"id": "1", "function": {"name": "look", "arguments": '{"a": '}}
    message = openai_chat.read_message({"role": "assistant", "tool_calls": [written]})
    assert message.tool_calls == (ToolCall("1", "look", '{"a": '),)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": []}, "at least one message"),
        ({"messages": [USER, "Hi"]}, "message 1 is in no known message format"),
        ({"messages": [{"text": "Hi"}]}, "message 0 needs a `role`"),
        ({"messages": [USER], "tools": "all"}, "`tools` must be a list"),
        ({"messages": [{"from": "human", "value": "Hi"}]}, "it has: from, value"),
        ({"messages": [{"role": "assistant", "text": "Hi"}]}, "read: `text`"),
        (
            {"messages": [USER, REPLY | {"tool_uses": [{"tool": "a"}]}]},
            "1 has a field .* `tool_uses`",
        ),
        (
            {"messages": [REPLY | {"content": [{"type": "action"}]}]},
            "block that cannot be read: `action`",
        ),
        ({"messages": [REPLY | {"tool_calls": [{"tool": "renew"}]}]}, "without a `name`"),
    ],
)
def test_what_is_no_transcript_is_refused_with_the_cause(record, cause):
    with pytest.raises(FormatError, match=cause):
        transcript.read(record, "f")
