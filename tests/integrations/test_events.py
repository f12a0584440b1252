"""Server-sent events are found wherever their bytes are cut, and joining runs changes no reply."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentotel.integration import EventSplitter
from agentotel_anthropic import streams as anthropic
from agentotel_openai import chat, responses
from tests.integrations.openai_wire import chunk

TEXTS = ["", "a", "Tōkyō 🙂", '"', "\\", '"}', "\n\ndata: ", "delta", '"delta":"', " }\n", "  "]
SEPARATORS = [(",", ":"), (", ", ": ")]


def chat_event(shape, text, number):
    call = {"index": 0, "function": {"name": "add", "arguments": "0"}}
    both = [{"index": 0, "delta": {"content": "x"}}, {"index": 1, "delta": {"content": text}}]
    shapes = [
        chunk({"content": text}),
        chunk({"role": "assistant", "reasoning_content": text}),
        chunk({"content": text}, index=1),
        chunk({"content": text, "tool_calls": [call]}),
        chunk({"reasoning": "x", "content": text}),
        chunk(choices=both),
    ]
    return shapes[shape] | {"obfuscation": "x" * number}


def responses_event(shape, text, number):
    kind = ["output_text", "function_call_arguments", "audio"][shape % 3]
    place = {"sequence_number": number, "output_index": shape // 3}
    return {"type": f"response.{kind}.delta", **place, "delta": text, "obfuscation": "x" * number}


def anthropic_event(shape, text, _):
    field = ["text", "thinking", "partial_json"][shape % 3]
    delta = {"type": f"{field}_delta", field: text}
    return {"type": "content_block_delta", "index": shape // 3, "delta": delta}


APIS = {
    "chat": (chat_event, chat.ENDPOINT.splitter, chat.Chunks),
    "responses": (responses_event, responses.ENDPOINT.splitter, responses.Events),
    "anthropic": (anthropic_event, anthropic.Frames, anthropic.Events),
}


def on_the_wire(events, separators=SEPARATORS[0]):
    lines = []
    for number, event in enumerate(events):
        data = json.dumps(event, separators=separators)
        if event.get("type") == "content_block_delta":
            data = data[:-1] + " " * (number % 3) + "}"  # Anthropic pads its events with spaces.
        name = f"event: {event['type']}\n" if "type" in event else ""
        lines.append(f"{name}data: {data}\n\n")
    return "".join(lines).encode()


def assembled(assembler, events):
    for event in events:
        assembler.add(event)
    return assembler.body()


@pytest.mark.parametrize("api", APIS)
@settings(deadline=None)
@given(
    runs=st.lists(st.tuples(st.integers(0, 5), st.lists(st.sampled_from(TEXTS), max_size=4))),
    separators=st.sampled_from(SEPARATORS),
    cut=st.integers(1, 2000),
)
def test_joining_runs_changes_no_reply(api, runs, separators, cut):
    make_event, make_splitter, make_assembler = APIS[api]
    pieces = [(shape, text) for shape, texts in runs for text in texts]
    events = [make_event(shape, text, number) for number, (shape, text) in enumerate(pieces)]
    data = on_the_wire(events, separators)
    splitter = make_splitter()
    found = [*splitter.feed(data[:cut]), *splitter.feed(data[cut:])]
    joined = assembled(make_assembler(), map(json.loads, found))
    assert joined == assembled(make_assembler(), events)


@pytest.mark.parametrize("api", APIS)
def test_a_run_of_text_is_parsed_once(api):
    make_event, make_splitter, _ = APIS[api]
    events = [make_event(0, text, number) for number, text in enumerate(TEXTS)]
    assert len(list(make_splitter().feed(on_the_wire(events)))) == 1


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("size", [1, 2, 3, 100])
def test_an_event_may_have_several_lines_and_other_fields(line_end, size):
    data = b"id: 1\ndata: [1,\n: hello\ndata: 2]\nretry: 5\n\n\nevent: ping\n\ndata:3\n\ndata: 4"
    data = data.replace(b"\n", line_end)
    splitter = EventSplitter()
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert [json.loads(event) for part in chunks for event in splitter.feed(part)] == [[1, 2], 3]
