"""One conversation, as each provider and framework saves it."""

import io
import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

from tests.formats.reading import read_file

ASK, FAULT, SAY = "Renew loan LN-4021.", "the ledger is locked", "It is renewed."
ARGS = {"loan": "LN-4021"}
USER = {"role": "user", "content": ASK}
ANSWER = {"role": "assistant", "content": SAY}
FUNCTION = {"name": "renew", "arguments": json.dumps(ARGS)}
OPENAI = [
    USER,
    {"role": "assistant", "tool_calls": [{"id": "1", "function": FUNCTION}]},
    {"role": "tool", "tool_call_id": "1", "content": FAULT},
    ANSWER,
]
LANGCHAIN = [
    HumanMessage(ASK),
    AIMessage("", tool_calls=[{"id": "1", "name": "renew", "args": ARGS}]),
    ToolMessage(FAULT, tool_call_id="1"),
    AIMessage(SAY),
]
ITEMS = [
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "1", **FUNCTION},
    {"type": "function_call_output", "call_id": "1", "output": FAULT},
    {"type": "reasoning", "summary": []},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": SAY}]},
]
VERCEL = {"toolCallId": "1", "toolName": "renew"}
INVOCATION = VERCEL | {"state": "result", "args": ARGS, "result": FAULT}
UI_PART = {"type": "tool-renew", "toolCallId": "1", "state": "output-error", "input": ARGS}
TEXT = {"type": "text", "text": SAY}


def with_blocks(call, result, result_role="user"):
    reply = {"role": "assistant", "content": [call]}
    return [USER, reply, {"role": result_role, "content": [result]}, ANSWER]


def without_type(dump):
    return dump | {"kwargs": {k: v for k, v in dump["kwargs"].items() if k != "type"}}


SHAPES = {
    "a bare list": OPENAI,
    "Anthropic": with_blocks(
        {"type": "tool_use", "id": "1", "name": "renew", "input": ARGS},
        {"type": "tool_result", "tool_use_id": "1", "content": FAULT},
    ),
    "Bedrock": with_blocks(
        {"toolUse": {"toolUseId": "1", "name": "renew", "input": ARGS}},
        {"toolResult": {"toolUseId": "1", "content": [{"text": FAULT}]}},
    ),
    "Gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": ASK}]},
            {"role": "model", "parts": [{"functionCall": {"name": "renew", "args": ARGS}}]},
            {"role": "user", "parts": [{"functionResponse": {"response": FAULT}}]},
            {"role": "model", "parts": [{"text": SAY}]},
        ]
    },
    "Responses input": {"input": [USER, *ITEMS]},
    "Responses with its output": {"input": ASK, "output": ITEMS},
    "LangChain model_dump": [message.model_dump() for message in LANGCHAIN],
    "LangChain messages_to_dict": messages_to_dict(LANGCHAIN),
    "LangChain dumpd": {"messages": dumpd(LANGCHAIN)},
    "LangChain.js": [without_type(dump) for dump in dumpd(LANGCHAIN)],
    "Vercel model messages": with_blocks(
        VERCEL | {"type": "tool-call", "input": ARGS},
        VERCEL | {"type": "tool-result", "output": {"type": "error-text", "value": FAULT}},
        result_role="tool",
    ),
    "Vercel 4 toolInvocations": [USER, ANSWER | {"toolInvocations": [INVOCATION]}],
    "Vercel 4 parts": [
        USER,
        ANSWER | {"parts": [{"type": "tool-invocation", "toolInvocation": INVOCATION}, TEXT]},
    ],
    "Vercel 5 parts": [
        {"role": "user", "parts": [{"type": "text", "text": ASK}]},
        {
            "role": "assistant",
            "parts": [{"type": "step-start"}, UI_PART | {"errorText": FAULT}, TEXT],
        },
    ],
}


def read(data):
    return list(read_file("f", io.BufferedReader(io.BytesIO(data))))


def assert_is_the_conversation(transcript):
    asking, tool, answering, _ = transcript.steps
    assert asking.input_messages[-1].text == ASK
    assert (tool.name, json.loads(tool.input), tool.output) == ("renew", ARGS, FAULT)
    assert answering.reply.text == SAY


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_read_as_the_same_conversation(shape, indent):
    (transcript,) = read(json.dumps(SHAPES[shape], indent=indent).encode())
    assert_is_the_conversation(transcript)


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (json.dumps([OPENAI, OPENAI], indent=1).encode(), 2),
        (f"{json.dumps(OPENAI)}\n{json.dumps(OPENAI)}\n".encode(), 2),
        ("\n".join(map(json.dumps, OPENAI)).encode(), 1),
        (json.dumps(OPENAI, indent=1).replace("\n", "\r\n").encode("utf-16"), 1),
    ],
    ids=["a list of lists", "a list on each line", "a message on each line", "UTF-16"],
)
def test_each_layout_of_a_file_is_read(data, count):
    transcripts = read(data)
    assert len(transcripts) == count
    for transcript in transcripts:
        assert_is_the_conversation(transcript)


@pytest.mark.parametrize("system", ["Be brief.", [{"type": "text", "text": "Be brief."}]])
def test_a_system_prompt_beside_the_messages_is_read_and_shifts_no_index(system):
    (transcript,) = read(json.dumps({"system": system, "messages": OPENAI}).encode())
    assert transcript.steps[0].input_messages[0][:2] == ("system", "Be brief.")
    assert [step.message_index for step in transcript.steps] == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("tool", "names"),
    [
        ({"functionDeclarations": [{"name": "renew"}, {"name": "lend"}]}, ["renew", "lend"]),
        ({"toolSpec": {"name": "renew", "inputSchema": {"json": {}}}}, ["renew"]),
        ({"unheard_of": {"title": "renew"}}, []),
    ],
)
def test_tool_definitions_are_read_whole_or_not_at_all(tool, names):
    (transcript,) = read(json.dumps({"tools": [tool], "messages": OPENAI}).encode())
    assert [spec.name for spec in transcript.steps[0].tools or []] == names
