"""What Anthropic's blocks mean to the rules, and what of them is exported."""

import contextlib
import json

import anthropic
import pytest

import agentotel
from tests.integrations import anthropic_wire as wire
from tests.integrations.anthropic_wire import MODEL, REQUEST, TOOLS, Server, message, result, use
from tests.integrations.openai_wire import parts, text_of

SPAN = f"chat {MODEL}"
MARKER = "zebra-marker"
SEARCH = {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {"query": "x"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srv_1", "content": []}
either_way = pytest.mark.parametrize("stream", [False, True])


def ask(reply, stream=False, **request):
    client = Server(wire.events(reply) if stream else reply).client()
    answer = client.messages.create(**REQUEST | request, stream=stream)
    return list(answer) if stream else answer


def user(*content):
    return [{"role": "user", "content": list(content)}]


def image(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def loop(replies, results, **request):
    messages = list(request.pop("messages", REQUEST["messages"]))
    for reply, answer in zip(replies, [*results, None], strict=True):
        ask(reply, messages=messages, **{"tools": TOOLS} | request)
        messages += [{"role": "assistant", "content": reply["content"]}, *user(answer)]


@either_way
def test_thinking_text_and_parallel_calls_are_kept_apart(traced, stream):
    agentotel.init(capture_content=True)
    thinking = {"type": "thinking", "thinking": "Two orders.", "signature": "c2ln"}
    hidden = {"type": "redacted_thinking", "data": "c2VjcmV0"}
    second = use(arguments={"order_id": "A-1002"}, id="toolu_2")
    ask(message(thinking, hidden, "Looking.", use(), second), stream, tools=TOOLS)
    span = traced.span(SPAN)
    call = {"type": "tool_call", "name": "get_order"}
    assert parts(span) == [
        {"type": "reasoning", "content": "Two orders."},
        {"type": "text", "content": "Looking."},
        call | {"id": "toolu_1", "arguments": {"order_id": "A-1001"}},
        call | {"id": "toolu_2", "arguments": {"order_id": "A-1002"}},
    ]
    assert span.attributes["gen_ai.response.finish_reasons"] == ("tool_calls",)


@either_way
def test_a_server_tool_is_no_call_and_what_it_found_is_not_invented(traced, stream):
    cited = {"type": "text", "text": "ZX-88412", "citations": [{"type": "char_location"}]}
    agentotel.init(capture_content=True)
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    ask(message(SEARCH, FOUND, "The recall is ", cited, "."), stream, tools=tools)
    span = traced.span(SPAN)
    assert text_of(span) == "The recall is ZX-88412."
    assert span.attributes["agentotel.model.remote_history"]
    assert traced.findings == []


def test_a_paused_turn_is_no_answer(traced):
    ask(message("Let me look that up for you.", SEARCH, stop="pause_turn"), tools=TOOLS)
    assert traced.span(SPAN).attributes["agentotel.step.interruption"] == "paused"
    assert traced.findings == []


def test_a_full_context_window_is_found(traced):
    ask(message("It is", stop="model_context_window_exceeded"))
    assert traced.rules == ["context-overflow"]


@pytest.mark.parametrize(
    "block",
    [
        {"type": "document", "source": {"type": "text", "data": "Order B-5521"}},
        {"type": "document", "source": {"type": "content", "content": "Order B-5521"}},
        {"type": "search_result", "source": "crm", "content": [{"text": "Order B-5521"}]},
    ],
)
@pytest.mark.parametrize(("order", "rules"), [("B-5521", []), ("B-7777", ["invented-argument"])])
def test_documents_are_sources(traced, block, order, rules):
    replies = [message(use(arguments={"order_id": order})), message("It has shipped.")]
    question = user(block, {"type": "text", "text": "Where is my order?"})
    loop(replies, [result("shipped")], messages=question)
    assert traced.rules == rules


def test_a_result_flagged_as_an_error_is_a_failure(traced):
    refund = {"name": "refund", "input_schema": {"type": "object"}}
    replies = [message(use("refund")), message("Your refund has been processed successfully.")]
    loop(
        replies,
        [result("Code 7", is_error=True)],
        tools=[refund],
        messages=user({"text": "Refund order A-1001."}),
    )
    assert traced.rules == ["false-success"]


def test_different_screenshots_from_a_toolset_are_healthy(traced):
    looks = [
        message(use("screenshot", {}, f"toolu_{n}") | {"toolset_name": "computer"})
        for n in range(4)
    ]
    shots = [result([image(f"AAA{n}")], f"toolu_{n}") for n in range(4)]
    loop([*looks, message("It is open.")], shots, tools=[{"type": "computer_toolset_20260801"}])
    assert traced.findings == []
    assert len({span.context.trace_id for span in traced.spans}) == 1


@either_way
def test_cached_tokens_are_part_of_the_input_and_priced_as_such(traced, stream):
    written = {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 20}
    usage = {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 50}
    ask(message("Hi.", input_tokens=50, cache_creation=written, **usage), stream)
    attributes = traced.span(SPAN).attributes
    assert attributes["gen_ai.usage.input_tokens"] == 1000
    assert attributes["gen_ai.usage.cache_read.input_tokens"] == 900
    assert attributes["gen_ai.usage.cache_creation.input_tokens"] == 50
    millionths = 50 * 1 + 900 * 0.1 + 30 * 1.25 + 20 * 2 + 5 * 5
    assert attributes["agentotel.model.cost"] == pytest.approx(millionths / 1e6)


def test_a_compactions_tokens_count(traced):
    spent = {"input_tokens": 10, "output_tokens": 5}
    ask(message("Hi.", iterations=[spent | {"type": "compaction"}, spent | {"type": "message"}]))
    assert traced.span(SPAN).attributes["gen_ai.usage.input_tokens"] == 20


def test_unset_markers_are_not_recorded(traced, caplog):
    agentotel.init(capture_content=True)
    for marker in (anthropic.NOT_GIVEN, anthropic.Omit(), None):
        ask(message("Hi."), system=marker, tools=marker, extra_body={"temperature": marker})
    for span in traced.steps:
        assert "gen_ai.request.temperature" not in span.attributes
        assert span.attributes["gen_ai.tool.definitions"] == "[]"
        assert len(json.loads(span.attributes["gen_ai.input.messages"])) == 1
    assert (len(traced.steps), caplog.records) == (3, [])


def test_a_long_history_and_many_tools_drop_no_attribute(traced):
    agentotel.init(capture_content=True)
    history = [{"role": ("user", "assistant")[n % 2], "content": f"Line {n}"} for n in range(201)]
    tools = [TOOLS[0] | {"name": f"tool_{n}"} for n in range(50)]
    ask(message("Hi."), messages=history, tools=tools)
    span = traced.span(SPAN)
    assert (span.dropped_attributes, span.attributes["gen_ai.usage.output_tokens"]) == (0, 5)
    assert len(json.loads(span.attributes["gen_ai.input.messages"])) == 201


def test_an_image_is_recorded_as_its_type_and_size(traced):
    agentotel.init(capture_content=True)
    server, data = Server(message("A kettle.")), "A" * 8_000_000
    question = user(image(data), {"type": "text", "text": "What is this?"})
    server.client().messages.create(**REQUEST | {"messages": question})
    assert data.encode() in server.requests[0].content
    assert parts(traced.span(SPAN), "input") == [
        {"type": "text", "content": "What is this?"},
        {"type": "omitted_media", "content": "image/png, 6000000 bytes"},
    ]


@either_way
def test_half_an_emoji_loses_only_itself(traced, stream):
    agentotel.init(capture_content=True)
    ask(message("東京です\ud83d"), stream)
    assert text_of(traced.span(SPAN)).startswith("東京です")
    assert "東京です".encode() in traced.exported()


def plant(text):
    """Sends `text` through every part of a request, a reply, a tool and a failure."""

    @anthropic.beta_tool
    def get_order(order_id: str) -> str:
        raise ValueError(text)

    thinking = {"type": "thinking", "thinking": text, "signature": text}
    calls = use(arguments={"order_id": text}), use(text, {text: text}, "toolu_2")
    refusal = wire.httpx.Response(400, json={"error": {"type": text, "message": text}})
    client = Server(message(thinking, text, *calls), refusal).client(api_key=text)
    request = {"system": text, "messages": user({"type": "text", "text": text})}
    request |= {"metadata": {"user_id": text}, "extra_headers": {"x-key": text}}
    runner = client.beta.messages.tool_runner(**REQUEST | request, tools=[get_order])
    with pytest.warns(UserWarning, match="not found"), contextlib.suppress(anthropic.APIError):
        runner.until_done()
    agentotel.shutdown()


def test_no_content_is_exported_by_default(traced):
    plant(MARKER)
    assert "unknown-tool" in traced.rules
    assert [s.status.is_ok for s in traced.steps[:3]] == [True, False, False]
    assert MARKER.encode() not in traced.exported()
    assert MARKER not in traced.metrics.get_metrics_data().to_json()


def test_a_key_is_masked_in_captured_content(traced):
    agentotel.init(capture_content=True)
    key = "sk-ant-api03-" + "madeUp123" * 8
    plant(key)
    assert b"gen_ai.input.messages" in traced.exported()
    assert key.encode() not in traced.exported()
