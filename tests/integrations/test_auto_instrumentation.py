"""`opentelemetry-instrument` switches every integration on, and the standard variable off."""

import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import agentotel
from agentotel.sdk import patching
from tests.integrations import anthropic_wire, openai_wire

CHECKOUT = Path(__file__).parents[2]
DISABLED = "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"
# It never mentions agentotel.
PROGRAM = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from tests.integrations import openai_wire as wire

provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
client = wire.Server(wire.completion("It is", finish="length")).client()
client.chat.completions.create(model=wire.MODEL, messages=wire.QUESTION)
print(*sorted(span.name for span in exporter.get_finished_spans()), sep="\\n")
"""


def instrumented(program, **settings):
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    quiet = {"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"}
    command, env = [launcher, sys.executable, "-c", program], os.environ | quiet | settings
    return subprocess.check_output(command, env=env, cwd=CHECKOUT, text=True).splitlines()


def test_an_unchanged_program_is_traced_and_checked():
    assert {"chat gpt-4o-mini", "finding cut-off-output"} <= set(instrumented(PROGRAM))


def test_all_integrations_are_on_unless_agentotel_is_disabled():
    program = "from agentotel.sdk import patching; print(*patching._applied)"
    assert set(instrumented(program)[0].split()) > set(patching.available())
    assert instrumented(program, **{DISABLED: "requests,agentotel"}) == [""]


@pytest.mark.parametrize("listed", ["agentotel_openai", "requests , OpenAI"])
def test_one_integration_can_be_disabled(traced, monkeypatch, listed):
    agentotel.shutdown()
    monkeypatch.setenv(DISABLED, listed)
    agentotel.init(tracer_provider=traced.provider)
    client = openai_wire.Server(openai_wire.completion("Hi.")).client()
    client.chat.completions.create(model=openai_wire.MODEL, messages=openai_wire.QUESTION)
    client = anthropic_wire.Server(anthropic_wire.message("Hi.")).client()
    client.messages.create(**anthropic_wire.REQUEST)
    assert [span.name for span in traced.steps] == [f"chat {anthropic_wire.MODEL}"]


def test_the_instrumentor_can_be_removed(traced):
    entries = importlib.metadata.entry_points(group="opentelemetry_instrumentor")
    entries["agentotel"].load()().uninstrument()
    client = openai_wire.Server(openai_wire.completion("Hi.")).client()
    client.chat.completions.create(model=openai_wire.MODEL, messages=openai_wire.QUESTION)
    assert traced.spans == []


STACKED = """
from pathlib import Path
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
import agentotel
from agentotel.formats.otlp import otlp_json
from tests.integrations import openai_wire as wire
from tests.integrations.openai_drivers import openai_chat
from tests.integrations.scenarios import SCENARIOS

provider, exporter = TracerProvider(), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
with agentotel.agent("support", input="Hello"):
    client = wire.Server(wire.completion("Hi.")).client()
    client.chat.completions.create(model=wire.MODEL, messages=wire.QUESTION)
spans = exporter.get_finished_spans()
print(sum(span.name.startswith("chat") for span in spans))
print(*(span.attributes["agentotel.run.input_tokens"] for span in spans if "summary" in span.name))
Path({out!r}).write_bytes(otlp_json.line(encode_spans(spans)))

exporter.clear()
openai_chat(SCENARIOS["loop"])
print(*(span.name for span in exporter.get_finished_spans() if "finding" in span.name))
"""


@pytest.mark.slow
def test_beside_the_official_openai_instrumentation_a_call_counts_once(tmp_path):
    official = ["opentelemetry-instrumentation-genai-openai", "opentelemetry-util-genai"]
    install = ["install", "-q", "--no-deps", "--target", tmp_path / "packages"]
    pinned = [f"{name}==1.3b0" for name in official]
    subprocess.run([sys.executable, "-m", "pip", *install, *pinned], check=True)
    out, path = str(tmp_path / "run.jsonl"), {"PYTHONPATH": str(tmp_path / "packages")}
    program = STACKED.format(out=out)

    assert instrumented(program, **path) == ["2", "10", "finding repeated-call"]
    command = [sys.executable, "-m", "agentotel", "analyze", "--format", "json", out]
    runs = map(json.loads, subprocess.check_output(command).splitlines())
    assert [run["usage"]["input_tokens"] for run in runs] == [10]
    # The library's name now means the official one, and ours stays on.
    assert instrumented(program, **path, **{DISABLED: "openai"})[:2] == ["1", "10"]
