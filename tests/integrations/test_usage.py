"""Token counts and cost, as each provider reports them, directly and through a framework."""

import genai_prices
import pytest
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI

import agentotel
from agentotel.formats import dialects
from agentotel.formats.spans.span import Span
from tests.integrations import anthropic_wire, openai_wire

QUESTION = [{"role": "user", "content": "Where is my order?"}]
GEMINI = "generativelanguage.googleapis.com"


def figures(traced):
    (span,) = [span for span in traced.steps if span.name.startswith("chat")]
    names = "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens", "agentotel.model.cost"
    return tuple(span.attributes.get(name) for name in names)


def list_price(model, read, wrote, seller=None, **more):
    usage = genai_prices.Usage(input_tokens=read, output_tokens=wrote, **more)
    return float(genai_prices.calc_price(usage, model, provider_id=seller).total_price)


def chat_openai(client, model, **options):
    http = {"http_client": client._client, "base_url": str(client.base_url)}
    return ChatOpenAI(model=model, api_key="unused", **http, **options)


def running_totals(model, usage):
    """Every chunk has the usage so far."""
    early = usage | {"completion_tokens": 1, "total_tokens": usage["prompt_tokens"] + 1}
    return [
        openai_wire.chunk({"role": "assistant", "content": "On its"}, model=model, usage=early),
        openai_wire.chunk({"content": " way."}, "stop", model=model, usage=usage),
        "[DONE]",
    ]


def ask_openai(way, host, model, usage):
    whole = openai_wire.completion("On its way.") | {"model": model, "usage": usage}
    reply = running_totals(model, usage) if "stream" in way else whole
    client = openai_wire.Server(reply).client(base_url=f"https://{host}/v1")
    if way == "client":
        client.chat.completions.create(model=model, messages=QUESTION)
    elif way == "langchain stream":
        list(chat_openai(client, model).stream(QUESTION))
    else:
        chat_openai(client, model, streaming="stream" in way).invoke(QUESTION)


@pytest.mark.parametrize(
    "way", ["client", "langchain", "langchain stream", "langchain invoke over a stream"]
)
@pytest.mark.parametrize(
    ("host", "model", "reported", "wrote", "price"),
    [
        ("api.deepseek.com", "deepseek-chat", {"total_tokens": 840}, 40, {"seller": "deepseek"}),
        (
            "api.openai.com",
            "gpt-5",
            {"total_tokens": 840, "completion_tokens_details": {"reasoning_tokens": 30}},
            40,
            {},
        ),
        ("api.x.ai", "grok-4", {"completion_tokens_details": {"reasoning_tokens": 30}}, 70, {}),
        (GEMINI, "gemini-2.5-flash", {"total_tokens": 2840}, 2040, {}),
        ("gateway.test", "gemini-2.5-flash", {"thoughts_token_count": 2000}, 2040, {}),
        (
            "api.perplexity.ai",
            "sonar-deep-research",
            {"total_tokens": 840, "reasoning_tokens": 9000, "num_search_queries": 4},
            9040,
            {"seller": "perplexity", "output_reasoning_tokens": 9000, "web_searches": 4},
        ),
    ],
)
def test_a_compatible_server_is_priced_by_its_own_counts(
    traced, way, host, model, reported, wrote, price
):
    ask_openai(way, host, model, {"prompt_tokens": 800, "completion_tokens": 40} | reported)
    assert figures(traced) == (800, wrote, pytest.approx(list_price(model, 800, wrote, **price)))


def test_a_cache_that_only_the_total_includes_is_input(traced):
    usage = {"prompt_tokens": 800, "completion_tokens": 40, "total_tokens": 1340}
    usage["prompt_tokens_details"] = {"cached_tokens": 500}
    ask_openai("client", "gateway.test", "gpt-4o", usage)
    assert figures(traced)[:2] == (1300, 40)


async def test_an_async_stream_through_langchain_is_counted_once(traced):
    usage = {"prompt_tokens": 800, "completion_tokens": 40}
    client = openai_wire.Server(running_totals("gpt-4o", usage)).async_client()
    model = ChatOpenAI(model="gpt-4o", api_key="unused", http_async_client=client._client)
    assert len([chunk async for chunk in model.astream(QUESTION)]) > 1
    assert figures(traced) == (800, 40, pytest.approx(list_price("gpt-4o", 800, 40)))


def test_counts_recorded_by_hand_stand(traced):
    client = openai_wire.Server(openai_wire.completion("On its way.")).client()
    with agentotel.model_call("gpt-4o", provider="openai") as call:
        client.chat.completions.create(model="gpt-4o", messages=QUESTION)
        call.record("On its way.", input_tokens=70, output_tokens=7)
    assert figures(traced) == (70, 7, pytest.approx(list_price("gpt-4o", 70, 7)))


def ask_claude(way, **usage):
    whole = anthropic_wire.message("On its way.", **usage) | {"model": "claude-haiku-4-5"}
    reply = anthropic_wire.events(whole) if "stream" in way else whole
    client = anthropic_wire.Server(reply).client()
    if way == "client":
        client.beta.messages.create(model="claude-haiku-4-5", max_tokens=50, messages=QUESTION)
        return
    model = ChatAnthropic(model="claude-haiku-4-5", api_key="unused", max_tokens=50)
    vars(model)["_client"] = client
    if way == "langchain":
        model.invoke(QUESTION)
    else:
        list(model.stream(QUESTION))


CLAUDE_WAYS = pytest.mark.parametrize("way", ["client", "langchain", "langchain stream"])


@CLAUDE_WAYS
def test_cache_writes_are_priced_by_how_long_they_are_kept(traced, way):
    kept = {"ephemeral_5m_input_tokens": 3000, "ephemeral_1h_input_tokens": 5000}
    ask_claude(way, cache_creation_input_tokens=8000, cache_creation=kept)
    # A million tokens cost $1 in, $1.25 or $2 to write to the cache, and $5 out.
    cost = (10 + 3000 * 1.25 + 5000 * 2 + 5 * 5) / 1e6
    assert figures(traced) == (8010, 5, pytest.approx(cost))


def iteration(kind, model, read, wrote):
    return {"type": kind, "model": model, "input_tokens": read, "output_tokens": wrote}


@CLAUDE_WAYS
@pytest.mark.parametrize(
    ("other", "own"), [("advisor_message", "message"), ("message", "fallback_message")]
)
def test_each_model_of_a_call_is_priced_at_its_own_rates(traced, way, other, own):
    iterations = [
        iteration(other, "claude-opus-4-6", 7000, 300),
        iteration(own, "claude-haiku-4-5", 10, 5),
    ]
    ask_claude(way, iterations=iterations)
    cost = list_price("claude-opus-4-6", 7000, 300) + list_price("claude-haiku-4-5", 10, 5)
    assert figures(traced) == (7010, 305, pytest.approx(cost))


def test_a_call_with_an_unknown_advisor_has_no_cost(traced):
    ask_claude("client", iterations=[iteration("advisor_message", "unheard-of", 7000, 300)])
    assert figures(traced) == (7010, 305, None)


class Streaming(BaseChatModel):
    """A model whose client we do not trace, so that only LangChain's counts are known."""

    usages: list[dict]
    _llm_type = "scripted"

    def _generate(self, *args, **options):
        raise NotImplementedError

    def _stream(self, *args, **options):
        for usage in self.usages:
            yield ChatGenerationChunk(message=AIMessageChunk("Soon. ", usage_metadata=usage))


def counted(read, wrote, **more):
    return {"input_tokens": read, "output_tokens": wrote, "total_tokens": read + wrote} | more


@pytest.mark.parametrize(
    "usages",
    [
        [counted(800, 10), counted(800, 25), counted(800, 40)],
        [counted(800, 10), counted(0, 15), counted(0, 15)],
        [counted(800, 10, total_tokens=840)],
    ],
    ids=["running totals", "increments", "reasoning only in the total"],
)
def test_langchains_own_counts_serve_for_other_clients(traced, usages):
    list(Streaming(usages=usages).stream(QUESTION))
    assert figures(traced)[:2] == (800, 40)


async def test_running_totals_are_counted_once_when_invoke_streams(traced):
    model = Streaming(usages=[counted(800, 10), counted(800, 40)])
    model.invoke(QUESTION, stream=True)
    await model.ainvoke(QUESTION, stream=True)
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in traced.steps] == [800, 800]
    assert [span.attributes["gen_ai.usage.output_tokens"] for span in traced.steps] == [40, 40]


@pytest.mark.parametrize(
    ("field", "unit"),
    [
        ("cached_tokens", "cache_read_tokens"),
        ("prompt_cache_hit_tokens", "cache_read_tokens"),
        ("cache_creation_input_tokens", "cache_write_tokens"),
    ],
)
def test_cache_counts_at_the_top_of_a_gateways_usage_are_priced(traced, field, unit):
    usage = {"prompt_tokens": 800, "completion_tokens": 40, "total_tokens": 840, field: 700}
    ask_openai("client", "gateway.test", "claude-haiku-4-5", usage)
    cost = list_price("claude-haiku-4-5", 800, 40, **{unit: 700})
    assert figures(traced) == (800, 40, pytest.approx(cost))


def test_langchains_own_cache_writes_are_read(traced):
    details = {
        "cache_creation": 0,
        "ephemeral_5m_input_tokens": 30,
        "ephemeral_1h_input_tokens": 50,
    }
    list(Streaming(usages=[counted(800, 40, input_token_details=details)]).stream(QUESTION))
    (span,) = traced.steps
    assert span.attributes["gen_ai.usage.cache_creation.input_tokens"] == 80
    assert span.attributes["agentotel.model.cache_write_1h_tokens"] == 50


@pytest.mark.parametrize(("total", "wrote"), [(840, 40), (870, 70)])
def test_another_emitters_reasoning_is_counted_once(total, wrote):
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.model_name": "grok-4",
        "llm.token_count.prompt": 800,
        "llm.token_count.completion": 40,
        "llm.token_count.completion_details.reasoning": 30,
        "llm.token_count.total": total,
    }
    step = dialects.read(Span("1" * 32, "2" * 16, None, "chat", 1, 2, attributes, {})).body
    assert step.output_tokens == wrote
    assert step.cost == pytest.approx(list_price("grok-4", 800, wrote))


@pytest.mark.parametrize("way", ["client", "langchain"])
def test_reasoning_tokens_are_written(traced, way):
    usage = {"prompt_tokens": 80, "completion_tokens": 40, "total_tokens": 120}
    details = {"completion_tokens_details": {"reasoning_tokens": 30}}
    ask_openai(way, "mock.invalid", "o3", usage | details)
    assert traced.span("chat o3").attributes["gen_ai.usage.reasoning.output_tokens"] == 30
