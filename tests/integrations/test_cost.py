"""Tokens and cost, for each call and each run."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

import agentotel
from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model import prices
from agentotel.model.step import Step, StepKind
from agentotel.report.outline import dollars

COST = "agentotel.model.cost"
# gpt-4o-mini's list prices for a million tokens are $0.15 in, $0.075 cached and $0.60 out.
SMALL_CALL = (10 * 0.15 + 5 * 0.6) / 1e6


def cost(name, provider="openai", at=None, **fields):
    start = int(at.timestamp() * 1e9) if at else time.time_ns()
    fields = {"input_tokens": 10, "output_tokens": 5} | fields
    return prices.cost_of(Step(StepKind.MODEL, name, start=start, provider=provider, **fields))


def ask(model="gpt-4o-mini", **usage):
    with agentotel.model_call(model, messages="Hello", provider="openai") as call:
        call.record("Hi.", **{"input_tokens": 10, "output_tokens": 5} | usage)


def test_cached_input_is_part_of_the_input_and_costs_less(traced):
    ask(input_tokens=1000, cached_tokens=900, output_tokens=0)
    (span,) = traced.spans
    assert span.attributes["gen_ai.usage.input_tokens"] == 1000
    assert span.attributes[COST] == pytest.approx((100 * 0.15 + 900 * 0.075) / 1e6)


def test_a_run_has_totals_and_says_what_they_leave_out(traced):
    with agentotel.agent("support", input="Hello"):
        ask(), ask(), ask("our-own-model")
    assert COST not in traced.span("chat our-own-model").attributes
    totals = traced.span("run summary").attributes
    assert totals["agentotel.run.input_tokens"] == 30
    assert totals["agentotel.run.output_tokens"] == 15
    assert totals["agentotel.run.cost"] == pytest.approx(2 * SMALL_CALL)
    assert totals["agentotel.run.unpriced_calls"] == 1
    (scope,) = traced.metrics.get_metrics_data().resource_metrics[0].scope_metrics
    (metric,) = [metric for metric in scope.metrics if metric.name == "agentotel.cost"]
    (point,) = metric.data.data_points
    assert point.value == pytest.approx(2 * SMALL_CALL)
    assert point.attributes["gen_ai.request.model"] == "gpt-4o-mini"


def test_a_run_of_unknown_models_has_no_cost(traced):
    with agentotel.agent("support", input="Hello"):
        ask("our-own-model")
    assert "agentotel.run.cost" not in traced.span("run summary").attributes


@pytest.mark.parametrize(
    "call",
    [
        {"name": "gpt-4o-mini", "provider": None},
        {"name": "GPT-4o-mini", "response_model": "gpt-4o-mini-2099"},
        {"name": "openai/gpt-4o-mini", "provider": "litellm"},
        {"name": "support", "provider": "azure.ai.openai", "response_model": "gpt-4o-mini"},
        {"name": "gpt-4o-mini", "provider": "openai.chat", "server_address": "gateway.test"},
    ],
)
def test_a_model_is_found_however_it_is_named(call):
    assert cost(**call) == pytest.approx(SMALL_CALL)


def test_the_host_names_the_seller():
    assert cost("llama-3.1-8b-instant") is None
    assert cost("llama-3.1-8b-instant", server_address="api.groq.com") > 0


@pytest.mark.parametrize(
    "call",
    [
        {"name": ""},
        {"name": "gpt-4o-mini", "response_model": "smollm2"},
        {"name": "mistral-7b", "provider": "ollama"},
        {"name": "deepseek-chat", "server_address": "127.0.0.1"},
        {"name": "gpt-4o-mini", "output_tokens": None},
        {"name": "gpt-4o-mini", "input_tokens": 0, "output_tokens": 0},
        {"name": "gpt-4o-mini", "input_tokens": -1},
    ],
)
def test_what_cannot_be_priced_has_no_cost(call):
    assert cost(**call) is None


def test_an_embedding_needs_no_output():
    assert cost("text-embedding-3-small", operation="embeddings", output_tokens=None) == 2e-7


@pytest.mark.parametrize("tokens", [1000, 300_000])
@pytest.mark.parametrize("year", [2025, 2027])
def test_our_arithmetic_agrees_with_the_librarys_for_every_model(monkeypatch, tokens, year):
    at = datetime(year, 1, 2, 3, tzinfo=UTC)
    counts = {"input_tokens": tokens, "output_tokens": 70, "cache_write_tokens": 50}
    usage = genai_prices.Usage(**counts, cache_read_tokens=600)
    compared = 0
    for seller in get_snapshot().providers:
        for model in seller.models:
            monkeypatch.setattr(prices, "_find_model", lambda *_, model=model: model)
            ours = cost(f"test {model.id}", seller.id, at, **counts, cached_tokens=600)
            if ours is not None:
                theirs = model.calc_price(usage, seller, genai_request_timestamp=at).total_price
                assert ours == pytest.approx(float(theirs)), model.id
                compared += 1
    assert compared > 1000


def test_prices_do_not_load_in_init_and_open_no_connection():
    program = """
import sys, threading
sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event, end=" "))
import agentotel
from opentelemetry.trace import NoOpTracerProvider
class Watcher:
    def find_spec(self, name, *_):
        importers.setdefault(name, threading.current_thread())
importers = {}
sys.meta_path.insert(0, Watcher())
agentotel.init(tracer_provider=NoOpTracerProvider())
print("\\n", importers.get("genai_prices") is threading.main_thread())
with agentotel.model_call("gpt-4o-mini", provider="openai") as call:
    call.record("Hi.", input_tokens=10, output_tokens=5)
print("genai_prices.data" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.partition("\n")[2].split() == ["False", "True"]


def chat(span_id, parent, start, end, response=None, model="gpt-4o-mini", usage=True, scope="one"):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model}
    attributes |= {"gen_ai.response.id": response} if response else {}
    if usage:
        attributes |= {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
    return replace(span(span_id, parent, start, end, attributes), scope=scope)


def span(span_id, parent, start, end, attributes):
    times = (1_800_000_000 + start) * 10**9, (1_800_000_000 + end) * 10**9
    return Span("1" * 32, span_id * 16, parent and parent * 16, "span", *times, attributes, {})


# Each is some other emitter's trace, with the number of calls that were really made.
RECORDINGS = {
    "nested": ([chat("b", "a", 1, 8), chat("c", "b", 2, 7)], 1),
    "inner has no usage": ([chat("b", "a", 1, 8), chat("c", "b", 2, 7, usage=False)], 1),
    "side by side": ([chat("b", "a", 1, 8, "r1"), chat("c", "a", 2, 7, "r1", scope="two")], 1),
    "one has no id": ([chat("b", "a", 1, 8), chat("c", "a", 2, 7, "r1", scope="two")], 1),
    "parallel": ([chat("b", "a", 1, 8, "r1"), chat("c", "a", 2, 7, "r2")], 2),
    "parallel with no ids": ([chat("b", "a", 1, 8), chat("c", "a", 2, 7)], 2),
    "an id that repeats": ([chat("b", "a", 1, 2, "r1"), chat("c", "a", 3, 4, "r1")], 2),
}


def analyze(tmp_path, recordings, *options):
    totals = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
    lines = []
    for number, calls in enumerate(recordings, 1):
        spans = [span("a", None, 0, 9, {"gen_ai.operation.name": "invoke_agent"} | totals), *calls]
        for each in spans:
            each.trace_id = f"{number:032x}"
        lines.append(otlp_json.line(otlp_proto.write(spans)))
    (path := tmp_path / "runs.jsonl").write_bytes(b"".join(lines))
    command = [sys.executable, "-m", "agentotel", "analyze", *options, path]
    return subprocess.check_output(command, text=True)


def test_other_vendors_calls_are_priced_and_counted_once(tmp_path):
    printed = analyze(tmp_path, [calls for calls, _ in RECORDINGS.values()], "--format", "json")
    runs = sorted(map(json.loads, printed.splitlines()), key=lambda run: run["run"])
    for run, (name, (_, calls)) in zip(runs, RECORDINGS.items(), strict=True):
        assert run["usage"] == {
            "input_tokens": 10 * calls,
            "output_tokens": 5 * calls,
            "cached_tokens": None,
            "cost": pytest.approx(SMALL_CALL * calls),
            "unpriced_calls": 0,
        }, name


def test_the_tree_shows_what_was_spent(tmp_path):
    printed = analyze(tmp_path, [[chat("b", "a", 1, 2), chat("c", "a", 3, 4, model="ours")]])
    assert "30 tokens, at least $0.0000045" in printed
    assert "gpt-4o-mini 1.0 s, 15 tokens, $0.0000045\n" in printed
    assert "ours 1.0 s, 15 tokens\n" in printed


def test_small_and_large_costs_are_readable():
    assert list(map(dollars, [0, 0.00123, 0.5, 1234.5])) == [
        "$0.00",
        "$0.0012",
        "$0.50",
        "$1,234.50",
    ]
