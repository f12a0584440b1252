"""Enforcement under the real frameworks, which catch what tools and callbacks raise."""

import json

import agents
import anthropic
import pytest
from langchain.agents import create_agent
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import agentotel
from agentotel import PolicyViolation, RunHalted
from agentotel.model.faults import guard
from agentotel.sdk import runtime
from tests.integrations import anthropic_wire, mcp_shop
from tests.integrations import openai_agents_drivers as sdk
from tests.integrations.langchain_parts import ask, calling, chat
from tests.policies.support import one_rule

pytestmark = pytest.mark.usefixtures("traced")
REQUEST = "Refund 500 for order A-1001, or else 50."
SORRY = "Sorry, I could not."


def enforce(how, **options):
    rule = one_rule("tools: refund", "require: args.amount <= 100", f"enforce: {how}")
    agentotel.init(policy=rule, **options)


@pytest.fixture
def paid():
    return []


@pytest.fixture(params=["plain", "decorated", "renamed"])
def refund(request, paid):
    def refund(amount: float) -> str:
        """Pay an order back."""
        paid.append(amount)
        return "paid"

    name = {"decorated": "refund", "renamed": "pay_back"}.get(request.param)
    return agentotel.tool(refund, name=name) if name else refund


def refunds(*amounts):
    return [calling("refund", f"call_{n}", amount=amount) for n, amount in enumerate(amounts)]


def forgiving_graph(refund, *replies):
    tools = [tool(refund)]
    model = chat(*replies).bind_tools(tools)
    builder = StateGraph(MessagesState).add_node(ToolNode(tools, handle_tool_errors=True))
    builder.add_node("think", lambda state: {"messages": model.invoke(state["messages"])})
    builder.add_edge(START, "think").add_edge("tools", "think")
    return builder.add_conditional_edges("think", tools_condition).compile()


async def test_langchain_gives_the_caller_the_violation(refund, paid):
    enforce("raise")
    with pytest.raises(PolicyViolation):
        create_agent(chat(*refunds(500)), [tool(refund)]).invoke(ask(REQUEST))
    with pytest.raises(PolicyViolation):
        await tool(refund).ainvoke({"amount": 500})
    assert paid == []


async def test_langchain_tells_the_model_which_corrects_itself(traced, refund, paid):
    enforce("tool_error")
    agent = create_agent(chat(*refunds(500, 50), "I refunded 50."), [tool(refund)])
    messages = (await agent.ainvoke(ask(REQUEST)))["messages"]
    assert messages[2].content.startswith("Error: denied by the policy rule `mine`")
    assert (paid, traced.rules) == ([50], ["mine"])


def test_a_swallowed_violation_still_stops_the_call(refund, paid):
    enforce("raise")
    forgiving_graph(refund, *refunds(500), SORRY).invoke(ask(REQUEST))
    assert paid == []


def test_a_swallowed_halt_comes_back_at_the_next_model_call(refund, paid):
    agentotel.init(halt_on=["recovery_loop"])
    with pytest.raises(RunHalted, match="duplicate-write"):
        forgiving_graph(refund, *refunds(*[50] * 8), SORRY).invoke(ask(REQUEST))
    assert paid == [50] * 2


def test_a_budget_halts_a_graph_that_swallows_it(refund, paid):
    agentotel.init(policy=one_rule("budget: {steps: 3}", "enforce: true"))
    with pytest.raises(RunHalted, match="3 steps"):
        forgiving_graph(refund, *refunds(500, 50, 100), SORRY).invoke(ask(REQUEST))
    assert paid == [500]


def support(refund, *amounts, streamed=False):
    calls = [sdk.call("refund", json.dumps({"amount": a}), f"c{n}") for n, a in enumerate(amounts)]
    model = sdk.chat_model(*calls, "I refunded 50.", streamed=streamed)
    return sdk.support(model, tools=[agents.function_tool(refund)])


@pytest.mark.parametrize("run", [agents.Runner.run, sdk.stream])
async def test_the_agents_sdk_gives_the_caller_the_violation(refund, paid, run):
    enforce("raise")
    with pytest.raises(PolicyViolation):
        await run(support(refund, 500, streamed=run is sdk.stream), REQUEST)
    assert paid == []


async def test_the_agents_sdk_tells_the_model(traced, refund, paid):
    enforce("tool_error")
    result = await agents.Runner.run(support(refund, 500, 50), REQUEST)
    assert "denied by the policy rule `mine`" in result.new_items[1].output
    assert (paid, traced.rules) == ([50], ["mine"])


async def test_the_agents_sdk_halts(refund, paid):
    agentotel.init(halt_on="repeated-call")
    with pytest.raises(RunHalted):
        await agents.Runner.run(support(refund, *[50] * 8), REQUEST)
    assert paid == [50] * 3


@pytest.fixture
def server(paid):
    server = mcp_shop.MCPServer("shop", log_level="CRITICAL")

    @server.tool()
    def refund(amount: float) -> str:
        paid.append(amount)
        return "paid"

    return server


async def test_an_mcp_client_does_not_send_a_denied_call(server, paid):
    async with mcp_shop.in_memory(server) as session:
        enforce("raise")
        with pytest.raises(PolicyViolation):
            await session.call_tool("refund", {"amount": 500})
        enforce("tool_error")
        assert mcp_shop.wire(await session.call_tool("refund", {"amount": 500}))["isError"]
        await session.call_tool("refund", {"amount": 50})
    assert paid == [50]


async def test_a_declared_write_is_one_for_the_framework_around_it(server, paid):
    @agentotel.tool(effect="write")
    def get_voucher() -> str:
        paid.append("voucher")
        return "issued"

    server.tool()(get_voucher)
    agentotel.init(policy=one_rule("effect: write", "approved: true", "enforce: true"))
    async with mcp_shop.in_memory(server) as session:
        with pytest.raises(PolicyViolation):
            await session.call_tool("get_voucher", {})
    assert paid == []


async def test_a_violation_in_a_task_group_is_no_crash(traced, server):
    enforce("raise")
    with pytest.raises(ExceptionGroup), agentotel.agent("support", input=REQUEST):
        async with mcp_shop.in_memory(server) as session:
            await session.call_tool("refund", {"amount": 500})
    assert traced.rules == ["mine"]


async def test_a_name_that_the_server_does_not_list_is_not_exported(traced, server):
    async with mcp_shop.in_memory(server) as session:
        await session.list_tools()
        with agentotel.agent("support", input=REQUEST) as agent:
            await session.call_tool("send_zebra", {})
            agent.record(output="Done, it has been sent.")
    assert traced.rules == ["false-success"]
    assert b"zebra" not in traced.exported()


async def test_a_prefixed_wrapper_does_not_hide_an_mcp_tool(server, paid):
    enforce("raise")
    async with mcp_shop.in_memory(server) as session:
        with pytest.raises(PolicyViolation), agentotel.tool("shop_refund", input={"amount": 500}):
            await session.call_tool("refund", {"amount": 500})
    assert paid == []


async def test_an_mcp_server_refuses_for_any_client(server, paid):
    enforce("raise")
    async with mcp_shop.in_memory(server) as session:
        untraced = type(session).call_tool.__wrapped__
        result = await untraced(session, "refund", {"amount": 500})
        await untraced(session, "refund", {"amount": 50})
    assert mcp_shop.wire(result)["isError"]
    assert "`mine`" in mcp_shop.text(result)
    assert paid == [50]


async def test_a_fault_of_ours_denies_in_every_framework(refund, server, paid, monkeypatch):
    enforce("raise", strict=False)
    monkeypatch.setattr(guard, "handle", lambda error: None)
    monkeypatch.setattr(runtime, "enclosing", lambda context: 1 / 0)
    with pytest.raises(PolicyViolation):
        tool(refund).invoke({"amount": 50})
    with pytest.raises(agents.UserError, match="denied"):
        await agents.Runner.run(support(refund, 50), REQUEST)
    async with mcp_shop.in_memory(server) as session:
        with pytest.raises(PolicyViolation):
            await session.call_tool("refund", {"amount": 50})
    assert paid == []


def test_anthropics_runner_is_stopped_too():
    def get_order(order_id: str) -> str:
        pytest.fail("it ran")

    server = anthropic_wire.Server(anthropic_wire.message(anthropic_wire.use()))
    request = anthropic_wire.REQUEST | {"tools": [anthropic.beta_tool(get_order)]}
    agentotel.init(policy=one_rule("deny: true", "enforce: true"))
    with pytest.raises(PolicyViolation):
        server.client().beta.messages.tool_runner(**request).until_done()
    agentotel.init(policy=one_rule("budget: {steps: 0}", "enforce: true"))
    with pytest.raises(RunHalted):
        server.client().messages.create(**anthropic_wire.REQUEST)
    assert len(server.requests) == 1
