"""MCP's real client and server."""

import asyncio
import gc
import json
import weakref
from inspect import signature

import pytest
from mcp import ClientSession, types
from opentelemetry import trace

import agentotel
from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.model.step import StepKind
from agentotel.runs.table import RunTable
from examples import shop
from tests.integrations import mcp_shop
from tests.integrations.mcp_drivers import loop_on
from tests.integrations.mcp_shop import V2, in_memory, over_http, over_sse, wire
from tests.integrations.scenarios import SCENARIOS
from tests.sdk import receivers

ORDER = {"order_id": "A-1001"}
MARKER = "zebra-7431"
only_v2 = pytest.mark.skipif(not V2, reason="new in mcp 2")


def tools(traced):
    return [span for span in traced.spans if span.name.startswith("execute_tool")]


def served(traced):
    return [span for span in traced.spans if span.name.startswith("tools/call")]


def runs_in(*requests):
    """What `collect` and `analyze` make of these spans."""
    table = RunTable()
    for request in requests:
        table.add(map(dialects.read, otlp_proto.read(otlp_proto.decode(request))), 0)
    return [closed.run for closed in table.close_all(False).closed]


@pytest.mark.parametrize("connect", [over_http, over_sse])
async def test_a_tool_loop_is_one_trace_and_one_run_across_both_sides(traced, connect):
    async with connect() as session:
        await loop_on(session, SCENARIOS["healthy"])
    assert [s.parent.span_id for s in served(traced)] == [s.context.span_id for s in tools(traced)]
    assert len({span.context.trace_id for span in traced.spans}) == 1
    (run,) = runs_in(traced.exported())
    assert [s.name for s in run.steps if s.kind is StepKind.TOOL] == ["get_order", "refund"]
    assert traced.rules == run.findings == []


async def test_a_stdio_server_joins_the_trace_and_prints_nothing(traced, tmp_path, caplog):
    with receivers.over_http() as receiver, (tmp_path / "stderr").open("w") as errors:
        async with mcp_shop.over_stdio(errors, **receiver.environment) as session:
            await loop_on(session, SCENARIOS["healthy"])
    assert (tmp_path / "stderr").read_text() == caplog.text == ""
    assert [(span.name, int.from_bytes(span.parent_span_id)) for span in receiver.spans] == [
        (span.name.replace("execute_tool", "tools/call"), span.context.span_id)
        for span in tools(traced)
    ]


@pytest.mark.skipif("meta" not in signature(ClientSession.call_tool).parameters, reason="too old")
async def test_the_applications_meta_is_kept_and_not_changed(traced):
    meta = {"tenant": "acme", "level": 3}
    async with over_http() as session:
        seen = json.loads(mcp_shop.text(await session.call_tool("metadata", meta=meta)))
    assert meta == {"tenant": "acme", "level": 3}
    assert seen.items() > meta.items()
    assert f"{tools(traced)[0].context.span_id:016x}" in seen["traceparent"]


async def test_the_tool_list_gives_schemas_and_effects(traced):
    agentotel.init(capture_content=True)
    async with in_memory() as session:
        await session.list_tools()
        await session.call_tool("get_order", ORDER)
        await session.call_tool(name="refund", arguments=ORDER | {"amount": 1})
        await session.call_tool("stock")
    order, _, stock = spans = [span.attributes for span in tools(traced)]
    assert [span.get("agentotel.tool.effect") for span in spans] == ["read", "write", None]
    assert json.loads(order["agentotel.tool.definition"])["parameters"]["required"] == ["order_id"]
    assert json.loads(stock["agentotel.tool.definition"])["output_schema"]["required"] == ["count"]
    assert stock["gen_ai.tool.call.result"] == '{"count":3}'
    assert traced.rules == []


async def test_is_error_is_a_failure_and_the_result_is_unchanged(traced):
    async with over_http() as session:
        with agentotel.agent("support", input="Charge my card.") as agent:
            result = await session.call_tool("charge", {"text": "card"})
            agent.record(output="Your card has been charged successfully.")
        agentotel.uninstrument("mcp")
        assert await session.call_tool("charge", {"text": "card"}) == result
    assert wire(result)["isError"] is True
    assert traced.rules == ["false-success"]
    for span in (traced.span("execute_tool charge"), traced.span("tools/call charge")):
        assert span.attributes["error.type"] == "tool_error"
        assert span.status.status_code is trace.StatusCode.ERROR


async def test_the_servers_span_follows_the_conventions(traced):
    async with over_http() as session:
        await loop_on(session, SCENARIOS["healthy"])
    span = served(traced)[0]
    assert span.kind is trace.SpanKind.SERVER
    assert span.attributes["gen_ai.operation.name"] == "execute_tool"
    assert span.attributes["gen_ai.tool.name"] == "get_order"


async def test_a_server_whose_caller_does_not_trace_counts_the_call_and_blames_nobody(traced):
    async with over_http() as session:
        for name in ("refund", "charge", "refund", "refund"):
            arguments = {"order_id": "A-7342", "amount": 5, "text": "card"}
            params = types.CallToolRequestParams(name=name, arguments=arguments)
            request = types.CallToolRequest(method="tools/call", params=params)
            request = request if V2 else types.ClientRequest(request)
            await session.send_request(request, types.CallToolResult)
    assert [span.parent for span in tools(traced)] == [None] * 4
    assert traced.rules == []
    assert all("invented-argument" in run.unchecked for run in runs_in(traced.exported()))


async def test_a_decorated_tool_on_the_server_is_not_held_to_what_only_the_caller_saw(
    traced, monkeypatch
):
    monkeypatch.setattr(shop, "refund", agentotel.tool(requires=["get_order"])(shop.refund))
    async with over_http() as session:
        await loop_on(session, SCENARIOS["healthy"])
    assert [s.attributes.get("agentotel.tool.internal") for s in tools(traced)] == [
        None,
        True,
        None,
    ]
    assert traced.rules == []


async def test_no_content_is_exported_by_default(traced):
    async with over_http() as session:
        await session.list_tools()
        await session.call_tool("echo", {"text": MARKER})
        await session.call_tool("charge", {"text": MARKER})
        await session.call_tool("refund", {"amount": MARKER})
        await loop_on(session, SCENARIOS["unknown-tool"])
    assert len(served(traced)) == 6
    assert MARKER.encode() not in traced.exported()
    assert b"send_money" not in traced.exported()


async def test_captured_content_has_no_secret_and_no_image(traced):
    agentotel.init(capture_content=True)
    key = "sk-proj-" + "a1B2" * 10
    async with in_memory() as session:
        await session.call_tool("charge", {"text": key})
        photo = await session.call_tool("photo")
    assert len(photo.content[1].data) == 4_000_000
    recorded = traced.span("execute_tool photo").attributes["gen_ai.tool.call.result"]
    assert recorded == "A kettle\n[image/png, 3000000 bytes]"
    assert key.encode() not in traced.exported()


async def test_arguments_that_cannot_be_sent_fail_as_they_would_have(traced):
    cyclic = {}
    cyclic["self"] = cyclic
    async with in_memory() as session:
        with pytest.raises(ValueError, match="Circular"):
            await session.call_tool("echo", cyclic)
    assert "error.type" in traced.span("execute_tool _unknown").attributes


async def test_without_a_listing_only_the_servers_answer_shows_a_name_to_be_real(traced):
    async with in_memory() as session:
        await session.call_tool("fire_grace", {})
        await session.call_tool("get_order", {"order_id": "A-1001"})
    assert traced.steps[0].name == "execute_tool _unknown"
    assert traced.span("execute_tool get_order").attributes["gen_ai.tool.name"] == "get_order"
    assert b"grace" not in traced.exported()


async def test_a_cancelled_call_is_no_failure(traced):
    running = asyncio.Event()

    async def progress(*_):
        running.set()

    async with in_memory() as session:
        task = asyncio.create_task(session.call_tool("stall", progress_callback=progress))
        await running.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert tools(traced)
    for span in traced.steps:
        assert span.attributes["agentotel.step.interruption"] == "cancelled"
        assert "error.type" not in span.attributes


async def test_concurrent_runs_on_one_session_keep_their_own_calls(traced):
    async def run(name):
        with agentotel.agent(name, input="Where is order A-1001?"):
            await session.call_tool("get_order", ORDER)

    async with over_http() as session:
        await asyncio.gather(run("first"), run("second"))
    for name in ("first", "second"):
        trace_id = traced.span(f"invoke_agent {name}").context.trace_id
        assert len([span for span in traced.steps if span.context.trace_id == trace_id]) == 3


async def test_a_tool_that_only_forwards_the_call_is_one_span(traced):
    @agentotel.tool("shop_get_order")
    async def forward(order_id):
        return await session.call_tool("get_order", {"order_id": order_id})

    @agentotel.tool
    async def summarise():
        await session.call_tool("stock")

    async with in_memory() as session:
        await forward("A-1001")
        await summarise()
    forwarded, inner, _ = tools(traced)
    assert forwarded.attributes["agentotel.tool.effect"] == "read"
    assert inner.attributes["agentotel.tool.internal"] is True


@only_v2
async def test_the_librarys_own_spans_do_not_repeat_a_call(traced, monkeypatch):
    from mcp import Client
    from mcp.shared import _otel

    monkeypatch.setattr(_otel, "_tracer", traced.provider.get_tracer("mcp-python-sdk"))
    app = mcp_shop.build().streamable_http_app()
    async with mcp_shop.listening(app) as url, Client(f"{url}/mcp") as client:
        await loop_on(client, SCENARIOS["healthy"])
    calls = [
        span for span in traced.spans if span.attributes.get("mcp.method.name") == "tools/call"
    ]
    assert [span.name for span in calls[:2]] == ["tools/call get_order", "execute_tool get_order"]
    assert len(calls) == 4
    assert "mcp.protocol.version" in calls[0].attributes
    assert "tools/list" in [span.name for span in traced.spans]


@only_v2
async def test_a_server_in_the_same_process_adds_no_span(traced):
    from mcp import Client

    async with Client(mcp_shop.build()) as client:
        await client.call_tool("get_order", ORDER)
    assert [span.name for span in traced.steps] == ["execute_tool get_order"]


@only_v2
async def test_a_call_that_asks_for_input_is_one_step(traced):
    from mcp import Client

    server = mcp_shop.build()

    @server.tool()
    def confirm(context: mcp_shop.Context) -> str | types.InputRequiredResult:
        return "done" if context.request_state else types.InputRequiredResult(request_state="asked")

    async with Client(server) as client:
        await client.call_tool("confirm")
        await client.session.call_tool("confirm", allow_input_required=True)
    pauses = [span.attributes.get("agentotel.step.interruption") for span in tools(traced)]
    assert pauses == [None, "paused"]


async def test_a_closed_session_is_freed(traced):
    async with in_memory() as session:
        await session.call_tool("stock")
    reference = weakref.ref(session)
    del session
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("order", [list, reversed])
async def test_work_inside_a_servers_tool_is_part_of_the_callers_run(traced, monkeypatch, order):
    plain = shop.refund

    @agentotel.tool
    def refund(order_id, amount):
        with agentotel.model_call("gpt-4o", messages=[{"role": "user", "content": "Hi"}]) as call:
            call.record("Hello", input_tokens=1000, output_tokens=5)
        return plain(order_id, amount)

    monkeypatch.setattr(shop, "refund", refund)
    async with over_http() as session:
        await loop_on(session, SCENARIOS["healthy"])
    records = list(map(dialects.read, otlp_proto.read(otlp_proto.decode(traced.exported()))))
    table = RunTable()
    for record in order(records):
        table.add([record], 0)
    closed = table.expire(60).closed
    assert len(table) == 0
    for (run,) in ([each.run for each in closed], runs_in(traced.exported())):
        assert [step.name for step in run.steps if step.internal] == ["refund"]
        tokens = [span.attributes.get("gen_ai.usage.input_tokens", 0) for span in traced.steps]
        assert run.usage.input_tokens == sum(tokens) >= 1000
        assert run.findings == []

    (far_end,) = [span for span in served(traced) if span.name.endswith("refund")]
    table = RunTable()
    table.add([r for r in records if r.run_id == f"{far_end.context.span_id:016x}"], 0)
    assert [each.run.usage.input_tokens for each in table.expire(600).closed] == [1000]
