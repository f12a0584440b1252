"""The tool runner, and the spans that the client would make itself."""

import json

import anthropic
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import agentotel
from tests.integrations import anthropic_wire as wire
from tests.integrations import test_openai_styles as styles
from tests.integrations.anthropic_wire import MODEL, REQUEST, Server, message, use
from tests.policies.support import one_rule

CHAT = f"chat {MODEL}"
RUN = [CHAT, "execute_tool get_order", CHAT, "invoke_agent tool_loop"]


def get_order(order_id: str) -> str:
    return "shipped"


def run_tools(function=get_order, **options):
    server = Server(message(use()), message("It has shipped."))
    tools = [anthropic.beta_tool(function)]
    server.client(**options).beta.messages.tool_runner(**REQUEST, tools=tools).until_done()
    return server


@pytest.fixture
def global_provider(traced, monkeypatch):
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", traced.provider)


@pytest.mark.usefixtures("global_provider")
def test_the_runner_is_one_run_with_each_step_once(traced):
    agentotel.init(capture_content=True)
    server = run_tools()
    assert [span.name for span in traced.spans if span.name != "run summary"] == RUN
    *steps, root = traced.steps
    assert {span.parent.span_id for span in steps} == {root.context.span_id}
    tool = steps[1].attributes
    assert (tool["gen_ai.tool.call.id"], tool["gen_ai.tool.call.result"]) == ("toolu_1", "shipped")
    # Anthropic holds the thread, so the second request has neither the tools nor the question.
    assert "tools" not in json.loads(server.requests[1].content)
    assert traced.span("run summary").attributes["agentotel.run.verdict"] == "clean"


def test_a_denied_call_can_be_returned_to_the_model(traced):
    def get_order(order_id: str) -> str:
        pytest.fail("it ran")

    agentotel.init(policy=one_rule("deny: true", "enforce: tool_error"))
    (answer,) = json.loads(run_tools(get_order).requests[1].content)["messages"][-1]["content"]
    assert (answer["tool_use_id"], answer["is_error"]) == ("toolu_1", True)
    assert [span.name for span in traced.steps].count("execute_tool get_order") == 1


def test_a_decorated_tool_is_one_span(traced):
    run_tools(agentotel.tool(get_order, effect="read"))
    assert [span.name for span in traced.steps] == RUN
    assert traced.steps[1].attributes["agentotel.tool.effect"] == "read"


@pytest.mark.usefixtures("global_provider")
@pytest.mark.parametrize("kind", wire.CLIENTS)
@pytest.mark.parametrize("style", [styles.create, styles.stream])
async def test_our_span_replaces_the_clients_own_until_removed(traced, kind, style):
    reply = message("Hi.") if style is styles.create else wire.events(message("Hi."))
    server = Server(reply, reply)
    client = server.client(kind)
    with traced.provider.get_tracer("shop").start_as_current_span("request") as outer:
        await style(client.messages, REQUEST)
    ours, _ = traced.spans
    assert (ours.name, ours.parent.span_id) == (CHAT, outer.context.span_id)
    assert f"{ours.context.span_id:016x}" in server.requests[0].headers["traceparent"]

    agentotel.uninstrument("anthropic")
    await style(client.messages, REQUEST)
    assert "anthropic" in traced.spans[2].instrumentation_scope.name


@pytest.mark.usefixtures("global_provider")
def test_the_clients_spans_for_other_endpoints_stay(traced):
    client = Server({"input_tokens": 3}).client()
    client.messages.count_tokens(model=MODEL, messages=REQUEST["messages"])
    (span,) = traced.spans
    assert "anthropic" in span.instrumentation_scope.name


def test_a_client_with_a_provider_of_its_own_keeps_its_spans(traced):
    provider, exporter = TracerProvider(shutdown_on_exit=False), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    run_tools(open_telemetry={"tracer_provider": provider})
    theirs = [span.attributes["gen_ai.operation.name"] for span in exporter.get_finished_spans()]
    assert theirs == ["chat", "execute_tool", "chat", "invoke_agent"]
    assert [span.name for span in traced.steps] == RUN
