"""The real OpenAI Agents SDK, with scripted models."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import agents
import pytest
from agents import Agent, GuardrailFunctionOutput, RunConfig, Runner, function_tool

import agentotel
from agentotel_openai_agents import runs
from examples import shop
from tests.integrations import mcp_shop
from tests.integrations import openai_wire as wire
from tests.integrations.openai_agents_drivers import (
    call,
    chat_model,
    responses_model,
    stream,
    support,
)

QUESTION = "My kettle arrived broken. Please refund order A-1001."
LOOK_UP = call("get_order", '{"order_id": "A-1001"}')
REFUND = call("refund", '{"order_id": "A-1001", "amount": 59.9}', "call_2")
ANSWER = "I have refunded 59.90 for order A-1001."
CHAT = f"chat {wire.MODEL}"
MARKER = "zebra-7431"
both_ways = pytest.mark.parametrize("run", [Runner.run, stream])


async def run_sync(agent, question):
    def run():
        try:
            return Runner.run_sync(agent, question)
        finally:
            asyncio.get_event_loop().close()

    with ThreadPoolExecutor() as pool:
        return pool.submit(run).result()


def tree(traced):
    """Each step's name, indented by its depth."""
    spans = {span.context.span_id: span for span in traced.steps}

    def depth(span):
        return 1 + depth(spans[span.parent.span_id]) if span.parent else 0

    return [" " * depth(s) + s.name for s in sorted(spans.values(), key=lambda s: s.start_time)]


def outcome(span):
    return span.attributes.get("error.type") or span.attributes.get("agentotel.step.interruption")


def tokens(traced):
    return sum(span.attributes.get("gen_ai.usage.input_tokens", 0) for span in traced.spans)


@pytest.fixture(autouse=True)
def no_run_is_left_open():
    yield
    assert not runs._runs


@pytest.mark.parametrize("client_traced", [True, False])
@pytest.mark.parametrize("model", [chat_model, responses_model])
@pytest.mark.parametrize("run", [Runner.run, run_sync, stream])
async def test_a_handoff_is_one_run_with_one_span_for_each_call(traced, run, model, client_traced):
    if not client_traced:
        agentotel.uninstrument("openai")
    replies = call("transfer_to_support", id="call_0"), LOOK_UP, REFUND, ANSWER
    scripted = model(*replies, streamed=run is stream)
    result = await run(Agent("triage", model=scripted, handoffs=[support(scripted)]), QUESTION)
    assert result.final_output == ANSWER
    assert tree(traced) == [
        "invoke_agent triage",
        f" {CHAT}",
        " execute_tool transfer_to_support",
        " invoke_agent support",
        f"  {CHAT}",
        "  execute_tool get_order",
        f"  {CHAT}",
        "  execute_tool refund",
        f"  {CHAT}",
    ]
    assert not any(map(outcome, traced.steps))
    assert traced.span("execute_tool refund").attributes["gen_ai.agent.name"] == "support"
    assert traced.span("execute_tool refund").attributes["gen_ai.tool.call.id"] == "call_2"
    assert tokens(traced) == 40
    assert traced.span("run summary").attributes["agentotel.run.verdict"] == "clean"


@both_ways
async def test_a_model_of_the_applications_own_is_traced_once(traced, run):
    inner = responses_model(call("send_money"), streamed=run is stream)

    class Own(agents.Model):
        async def get_response(self, *args, **kwargs):
            return await inner.get_response(*args, **kwargs)

        def stream_response(self, *args, **kwargs):
            return inner.stream_response(*args, **kwargs)

    with pytest.raises(agents.ModelBehaviorError):
        await run(support(Own()), QUESTION)
    assert tree(traced) == ["invoke_agent support", " chat Own"]
    assert tokens(traced) == 10
    assert traced.rules == ["unknown-tool", "crashed-run"]
    assert b"send_money" not in traced.exported()


async def test_an_agent_as_a_tool_sits_under_its_call(traced):
    clerk = support(chat_model(LOOK_UP, REFUND, ANSWER)).as_tool("ask_support", "Handles refunds.")
    model = chat_model(call("ask_support", json.dumps({"input": QUESTION})), ANSWER)
    await Runner.run(Agent("manager", model=model, tools=[clerk]), QUESTION)
    assert tree(traced)[2:6] == [
        " execute_tool ask_support",
        "  invoke_agent support",
        f"   {CHAT}",
        "   execute_tool get_order",
    ]
    assert traced.rules == []


async def test_parallel_tools_each_hold_their_own_work(traced):
    @function_tool
    def get_order(order_id: str):
        with agentotel.retrieval(order_id):
            return shop.get_order(order_id)

    calls = [wire.call("A-1001", "call_1"), wire.call("A-1002", "call_2")]
    await Runner.run(support(chat_model(calls, "Both are paid."), tools=[get_order]), wire.QUESTION)
    ids = {
        span.context.span_id: span.attributes.get("gen_ai.tool.call.id") for span in traced.steps
    }
    assert ids[traced.span("retrieval A-1001").parent.span_id] == "call_1"
    assert ids[traced.span("retrieval A-1002").parent.span_id] == "call_2"
    assert traced.rules == []


async def test_a_decorated_tool_is_one_span_and_keeps_what_it_declares(traced):
    refund = function_tool(agentotel.tool(requires=["get_order"])(shop.refund))
    await Runner.run(
        support(chat_model(REFUND, ANSWER), tools=[refund]), QUESTION + " It is 59.90."
    )
    assert traced.span("execute_tool refund")
    assert traced.rules == ["skipped-prerequisite"]


@pytest.mark.parametrize(("options", "error"), [({}, "ValueError"), ({"timeout": 0.01}, "timeout")])
async def test_a_failure_that_the_sdk_turns_into_text_is_still_one(traced, options, error):
    @function_tool(failure_error_function=lambda *_: "Hmm.", **options)
    async def refund(order_id: str, amount: float):
        await asyncio.sleep(60 if options else 0)
        raise ValueError(MARKER)

    tools = [function_tool(shop.get_order), refund]
    await Runner.run(support(chat_model(LOOK_UP, REFUND, ANSWER), tools=tools), QUESTION)
    assert outcome(traced.span("execute_tool refund")) == error
    assert traced.rules == ["false-success"]
    assert MARKER.encode() not in traced.exported()
    assert b"A-1001" not in traced.exported()


@both_ways
async def test_running_out_of_turns_is_a_crash(traced, run):
    with pytest.raises(agents.MaxTurnsExceeded):
        await run(support(chat_model(LOOK_UP, streamed=run is stream)), QUESTION, max_turns=1)
    assert outcome(traced.span("invoke_agent support")) == "agents.exceptions.MaxTurnsExceeded"
    assert traced.rules == ["crashed-run"]


@both_ways
@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize("trips", [True, False])
async def test_a_guardrail_is_a_policy_check_and_tripping_it_is_no_crash(traced, run, side, trips):
    @getattr(agents, f"{side}_guardrail")
    async def on_topic(context, agent, subject):
        await Runner.run(Agent("judge", model=chat_model("Fine.")), "Is this about the shop?")
        return GuardrailFunctionOutput(MARKER, trips)

    model = chat_model(LOOK_UP, REFUND, ANSWER, streamed=run is stream)
    running = run(support(model, **{f"{side}_guardrails": [on_topic]}), QUESTION)
    (result,) = await asyncio.gather(running, return_exceptions=True)
    assert type(result).__name__.endswith("TripwireTriggered") is trips
    assert traced.span("policy_check on_topic").attributes["agentotel.policy.allowed"] is not trips
    assert outcome(traced.span("invoke_agent support")) == ("cancelled" if trips else None)
    assert traced.rules == []
    assert MARKER.encode() not in traced.exported()


async def test_a_call_that_a_tool_guardrail_rejects_has_no_tool_span(traced):
    @agents.tool_input_guardrail
    def no_refunds(data):
        return agents.ToolGuardrailFunctionOutput.reject_content("Refunds need a manager.")

    @agents.tool_output_guardrail
    def no_secrets(data):
        return agents.ToolGuardrailFunctionOutput.allow()

    tools = [
        function_tool(shop.get_order, tool_output_guardrails=[no_secrets]),
        function_tool(shop.refund, tool_input_guardrails=[no_refunds]),
    ]
    model = chat_model(LOOK_UP, REFUND, "A manager has to approve this refund.")
    await Runner.run(support(model, tools=tools), QUESTION)
    assert traced.span("policy_check no_secrets").attributes["agentotel.policy.allowed"] is True
    assert traced.span("policy_check no_refunds").attributes["agentotel.policy.allowed"] is False
    assert " execute_tool refund" not in tree(traced)
    assert traced.rules == []


@both_ways
@pytest.mark.parametrize("approved", [True, False])
async def test_waiting_for_approval_is_a_pause_and_resuming_joins_it(traced, run, approved):
    tools = [function_tool(shop.get_order), function_tool(shop.refund, needs_approval=True)]
    answer = ANSWER if approved else "A manager has declined the refund."
    agent = support(chat_model(LOOK_UP, REFUND, answer, streamed=run is stream), tools=tools)
    session = agents.SQLiteSession("thread-7")
    paused = await run(agent, QUESTION, session=session)
    assert outcome(traced.span("invoke_agent support")) == "paused"
    assert outcome(traced.span("execute_tool refund")) == "paused"
    state = await agents.RunState.from_json(agent, paused.to_state().to_json())
    (state.approve if approved else state.reject)(*state.get_interruptions())
    assert (await run(agent, state, session=session)).final_output == answer
    session.close()
    assert {span.attributes["gen_ai.conversation.id"] for span in traced.steps} == {"thread-7"}
    assert traced.rules == []


async def test_what_a_tool_requires_may_have_come_before_the_pause(traced):
    refund = function_tool(agentotel.tool(requires=["get_order"])(shop.refund), needs_approval=True)
    tools = [function_tool(shop.get_order), refund]
    agent = support(chat_model(LOOK_UP, REFUND, ANSWER), tools=tools)
    state = (await Runner.run(agent, QUESTION)).to_state()
    state.approve(*state.get_interruptions())
    assert (await Runner.run(agent, state)).final_output == ANSWER
    assert traced.rules == []


async def test_a_pause_inside_an_agent_tool_pauses_everything_around_it(traced):
    tools = [function_tool(shop.get_order, needs_approval=True)]
    clerk = support(chat_model(LOOK_UP), tools=tools).as_tool("ask_support", "Handles refunds.")
    model = chat_model(call("ask_support", json.dumps({"input": QUESTION}), "call_0"))
    await Runner.run(Agent("manager", model=model, tools=[clerk]), QUESTION)
    assert [outcome(span) for span in traced.steps if span.name != CHAT] == ["paused"] * 4
    assert traced.rules == []


@pytest.mark.parametrize("client_traced", [True, False])
@pytest.mark.parametrize("when", ["at once", "in a model call", "in a stream"])
async def test_a_cancelled_run_ends_and_is_no_failure(traced, when, client_traced):
    if not client_traced:
        agentotel.uninstrument("openai")
    server = wire.Server([*wire.chunks("Let me see.")[:1], wire.STALL])
    agent = support(agents.OpenAIChatCompletionsModel(wire.MODEL, server.async_client()))
    if when == "in a model call":
        task = asyncio.create_task(Runner.run(agent, QUESTION))
        cancel = task.cancel
    else:
        result = Runner.run_streamed(agent, QUESTION)
        task, cancel = result.run_loop_task, result.cancel
    if when != "at once":
        await server.stalled.wait()
    cancel()
    await asyncio.wait([task])
    assert [outcome(span) for span in traced.steps] == ["cancelled"] * (1 + (when != "at once"))
    assert traced.rules == []


async def test_a_custom_tool_is_a_tool_step(traced):
    tool = agents.CustomTool("run_sql", "Runs a query.", lambda _, query: "3 rows")
    item = {"type": "custom_tool_call", "call_id": "call_1", "name": "run_sql", "input": "SELECT 1"}
    replies = wire.response(output=[item]), wire.response("There are 3 rows.")
    model = agents.OpenAIResponsesModel(wire.MODEL, wire.Server(*replies).async_client())
    await Runner.run(support(model, tools=[tool]), "How many rows are there?")
    assert outcome(traced.span("execute_tool run_sql")) is None
    assert traced.rules == []


async def test_a_session_that_has_no_id_yet_is_no_fault(traced):
    replies = {"id": "conv_1"}, *[{"data": [], "has_more": False}] * 4
    session = agents.OpenAIConversationsSession(openai_client=wire.Server(*replies).async_client())
    await Runner.run(support(chat_model("Hello.")), "Hi.", session=session)
    assert tree(traced) == ["invoke_agent support", f" {CHAT}"]


async def test_a_shell_tool_is_a_tool_step(traced):
    def fail(request):
        raise OSError("no shell")

    action = {"commands": ["ls"]}
    item = {"type": "shell_call", "id": "sh_1", "call_id": "call_1", "action": action}
    replies = wire.response(output=[item | {"status": "completed"}]), wire.response("No luck.")
    model = agents.OpenAIResponsesModel(wire.MODEL, wire.Server(*replies).async_client())
    await Runner.run(support(model, tools=[agents.ShellTool(executor=fail)]), "List the files.")
    assert outcome(traced.span("execute_tool shell")) == "OSError"
    assert traced.span("execute_tool shell").attributes["gen_ai.tool.call.id"] == "call_1"


async def test_a_patch_that_the_editor_reports_as_failed_is_a_failed_call(traced):
    class Editor:
        def delete_file(self, operation):
            return agents.ApplyPatchResult(status="failed", output="The file is in use.")

    item = {"type": "apply_patch_call", "id": "ap_1", "call_id": "call_1", "status": "completed"}
    item["operation"] = {"type": "delete_file", "path": "notes.txt"}
    replies = wire.response(output=[item]), wire.response("No luck.")
    model = agents.OpenAIResponsesModel(wire.MODEL, wire.Server(*replies).async_client())
    await Runner.run(support(model, tools=[agents.ApplyPatchTool(Editor())]), "Delete notes.txt.")
    assert outcome(traced.span("execute_tool apply_patch")) == "tool_error"


async def test_an_mcp_tool_is_one_span_with_the_servers_hints_and_errors(traced):
    from agents.mcp import MCPServerStreamableHttp

    charge = call("charge", '{"text": "card"}', "call_2")
    model = chat_model(LOOK_UP, charge, "Your card has been charged successfully.")
    async with (
        mcp_shop.listening(mcp_shop.build().streamable_http_app()) as url,
        MCPServerStreamableHttp({"url": f"{url}/mcp"}) as server,
    ):
        await Runner.run(support(model, tools=[], mcp_servers=[server]), QUESTION)
    assert tree(traced)[2:4] == [" execute_tool get_order", "  tools/call get_order"]
    assert traced.span("execute_tool get_order").attributes["agentotel.tool.effect"] == "read"
    assert outcome(traced.span("execute_tool charge")) == "tool_error"
    assert traced.rules == ["false-success"]


async def test_the_request_and_result_are_the_same_once_it_is_removed(traced):
    async def play():
        server = wire.Server(wire.completion(None, LOOK_UP), wire.completion("It is paid."))
        model = agents.OpenAIChatCompletionsModel(wire.MODEL, server.async_client())
        result = await Runner.run(support(model), QUESTION, run_config=RunConfig(group_id="g-1"))
        return [request.content for request in server.requests], result.final_output

    instrumented, count = await play(), len(traced.spans)
    assert {span.attributes["gen_ai.conversation.id"] for span in traced.steps} == {"g-1"}
    agentotel.uninstrument("openai-agents", "openai")
    assert await play() == instrumented
    assert len(traced.spans) == count
