"""Where the steps of a graph sit, and what a pause, a failure and a handoff look like."""

import asyncio
import gc
import json
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent
from langgraph.types import Command, interrupt
from opentelemetry import trace

import agentotel
from agentotel.integration import LiveStep
from examples import scripted_model, shop
from tests.integrations import openai_wire as wire
from tests.integrations.langchain_parts import (
    ANSWER,
    QUESTION,
    ask,
    calling,
    chat,
    get_order,
    line,
    look_up,
    paths,
    values,
)
from tests.test_examples import RULES, run_here

CHAT = f"chat {wire.MODEL}"
ROOT = "invoke_agent LangGraph"
INTERRUPTION = "agentotel.step.interruption"
THREAD = {"configurable": {"thread_id": 7}}
STYLES = ["invoke", "ainvoke", "stream", "astream", "batch", "abatch", "astream_events"]


async def play(style, graph, input, config=None):
    result = getattr(graph, style)([input] if "batch" in style else input, config)
    if style.startswith("astream"):
        return [item async for item in result]
    return await result if style.startswith("a") else list(result)


@pytest.mark.parametrize("style", STYLES)
async def test_an_agent_is_its_calls_and_tools_and_nothing_else(traced, style):
    streamed = [wire.chunks(None, wire.call()), wire.chunks(ANSWER)]
    model = chat(*(streamed if style == "astream_events" else [look_up(), ANSWER]))
    await play(style, create_agent(model, [get_order], name="support"), ask(), THREAD)
    below = [CHAT, "execute_tool get_order", CHAT]
    root = "invoke_agent support"
    assert paths(traced) == [root, *(f"{root} > {path}" for path in below)]
    assert values(traced, "gen_ai.conversation.id") == ["7"] * 4
    assert traced.rules == []


@pytest.mark.filterwarnings("ignore:create_react_agent")
def test_the_older_prebuilt_agent_has_spans_only_for_its_hooks(traced):
    model = chat(look_up(), ANSWER)
    create_react_agent(model, [get_order], post_model_hook=lambda state: None).invoke(ask())
    hook = "graph_node post_model_hook"
    below = [CHAT, hook, "execute_tool get_order", CHAT, hook]
    assert paths(traced) == [ROOT, *(f"{ROOT} > {path}" for path in below)]


def test_an_applications_nodes_have_spans_whatever_their_names(traced):
    model = chat(look_up())
    ask_model = "model", lambda state: {"messages": model.invoke(state["messages"])}
    line(ask_model, ("tools", ToolNode([get_order]))).invoke(ask())
    assert f"{ROOT} > graph_node model > {CHAT}" in paths(traced)
    assert f"{ROOT} > graph_node tools > execute_tool get_order" in paths(traced)


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_a_prebuilt_node_that_fails_has_a_span_from_its_start(traced, style):
    @tool("get_order")
    def broken(order_id: str):
        """Fail."""
        raise KeyError(order_id)

    with pytest.raises(KeyError):
        await play(style, create_agent(chat(look_up()), [broken]), ask())
    node, call = traced.span("graph_node tools"), traced.span("execute_tool get_order")
    assert node.parent.span_id == traced.span(ROOT).context.span_id
    assert traced.span(CHAT).end_time <= node.start_time <= call.start_time
    assert call.end_time <= node.end_time
    assert node.attributes["error.type"] == "KeyError"


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_a_prebuilt_node_shows_a_pause(traced, style):
    @tool("get_order")
    def confirm(order_id: str):
        """Ask first."""
        return interrupt("Go on?")

    agent = create_agent(chat(look_up()), [confirm], checkpointer=InMemorySaver())
    await play(style, agent, ask(), THREAD)
    for name in (ROOT, "graph_node tools", "execute_tool get_order"):
        assert traced.span(name).attributes[INTERRUPTION] == "paused"


def test_a_span_that_middleware_opens_sits_under_the_agent(traced):
    @wrap_model_call
    def timed(request, handler):
        with traced.provider.get_tracer("app").start_as_current_span("timed"):
            return handler(request)

    create_agent(chat(ANSWER), middleware=[timed]).invoke(ask())
    assert traced.span("timed").parent.span_id == traced.span(ROOT).context.span_id
    assert traced.span(CHAT).parent.span_id == traced.span("timed").context.span_id


def test_a_message_that_is_edited_in_place_is_read_again(traced):
    @wrap_model_call
    def edit(request, handler):
        if len(request.messages) == 5:
            request.messages[1].tool_calls[0]["args"]["order_id"] = "violet-marmot"
            request.messages[2].content = "cleared"
        return handler(request)

    agentotel.init(capture_content=True)
    model = chat(look_up(), look_up("call_2"), ANSWER)
    create_agent(model, [get_order], middleware=[edit]).invoke(ask())
    chats = [span for span in traced.steps if span.name == CHAT]
    _, before, after = (span.attributes["gen_ai.input.messages"] for span in chats)
    for text in ("violet-marmot", "cleared"):
        assert text not in before
        assert text in after


def test_the_root_has_the_question_and_the_answer(traced):
    agentotel.init(capture_content=True)
    result = create_agent(chat(ANSWER)).invoke(ask())
    assert [message.content for message in result["messages"]] == [QUESTION, ANSWER]
    assert {QUESTION, ANSWER} <= set(traced.span(ROOT).attributes.values())


@pytest.mark.parametrize("style", ["invoke", "stream", "ainvoke", "astream"])
@pytest.mark.parametrize("nodes", ["sync", "async"])
async def test_what_parallel_nodes_do_sits_under_each(traced, style, nodes):
    def work(name):
        agentotel.tool(shop.get_order, name=f"get_{name}")("A-1001")
        client = wire.Server(wire.completion(ANSWER)).client()
        client.chat.completions.create(model=name, messages=ask()["messages"])

    def node(name):
        async def awaiting(state):
            await asyncio.sleep(0)
            work(name)

        return awaiting if nodes == "async" and style[0] == "a" else lambda state: work(name)

    builder, expected = StateGraph(MessagesState), [ROOT]
    for name in ("left", "right"):
        builder.add_node(name, node(name)).add_edge(START, name)
        own = f"{ROOT} > graph_node {name}"
        expected += [own, f"{own} > execute_tool get_{name}", f"{own} > chat {name}"]
    await play(style, builder.compile(), ask())
    assert sorted(paths(traced)) == sorted(expected)
    assert traced.rules == []


@pytest.mark.parametrize("style", ["batch", "abatch"])
async def test_each_input_of_a_batch_is_its_own_run(traced, style):
    graph = line(("work", lambda state: get_order.invoke("A-1001") and None))
    configs = [{"configurable": {"thread_id": name}} for name in "abc"]
    result = getattr(graph, style)([ask()] * 3, configs)
    await (result if style == "abatch" else asyncio.sleep(0))
    runs = {(s.context.trace_id, s.attributes["gen_ai.conversation.id"]) for s in traced.steps}
    assert sorted(thread for _, thread in runs) == ["a", "b", "c"]
    assert len({trace_id for trace_id, _ in runs}) == 3


def test_a_subgraph_is_an_agent_named_after_its_node(traced):
    line(
        ("billing", line(("answer", lambda state: {"messages": chat(ANSWER).invoke("Hi")})))
    ).invoke(ask())
    inner = "graph_node billing > invoke_agent billing > graph_node answer"
    assert paths(traced)[-1] == f"{ROOT} > {inner} > {CHAT}"
    assert traced.span(CHAT).attributes["gen_ai.agent.name"] == "billing"


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_the_functional_api(traced, style):
    fetch = task(name="fetch")(lambda order_id: get_order.invoke(order_id))
    flow = entrypoint()(lambda order_id: fetch(order_id).result())

    @task(name="fetch")
    async def fetch_async(order_id):
        return get_order.invoke(order_id)

    @entrypoint()
    async def flow_async(order_id):
        return await fetch_async(order_id)

    await play(style, flow if style == "invoke" else flow_async, "A-1001")
    assert paths(traced)[-1].startswith(ROOT)
    assert paths(traced)[-1].endswith("graph_node fetch > execute_tool get_order")


@pytest.mark.parametrize("style", ["invoke", "stream"])
def test_a_graph_that_runs_itself_is_an_agent_each_time(traced, style):
    def again(state):
        if state["messages"][0].content == QUESTION:
            list(getattr(graph, style)(ask("Once more.")))

    graph = line(again, name="support")
    graph.invoke(ask())
    level = "invoke_agent support > graph_node again"
    assert paths(traced)[-1] == f"{level} > {level}"


def test_the_applications_conversation_id_wins(traced):
    with agentotel.run_attributes(conversation_id="mine"):
        line(("work", lambda state: None)).invoke(ask(), THREAD)
    assert values(traced, "gen_ai.conversation.id") == ["mine"] * 2


@pytest.mark.parametrize("style", ["invoke", "ainvoke", "astream"])
@pytest.mark.parametrize("nested", [False, True])
async def test_an_interrupt_is_a_pause(traced, style, nested):
    @agentotel.tool
    def confirm():
        return interrupt("Go on?")

    node = "confirm", lambda state: confirm() and None
    graph = line(("inner", line(node)) if nested else node, checkpointer=InMemorySaver())
    await play(style, graph, ask(), THREAD)
    paused = len(traced.steps)
    assert values(traced, INTERRUPTION) == ["paused"] * paused
    await play(style, graph, Command(resume=True), THREAD)
    assert values(traced, INTERRUPTION) == ["paused"] * paused
    assert values(traced, "gen_ai.conversation.id") == ["7"] * 2 * paused
    assert all(span.status.is_ok and not span.events for span in traced.spans)
    assert traced.rules == []


def test_a_breakpoint_is_a_pause_also_for_the_agent_round_the_graph(traced):
    graph = line(("pay", lambda s: None), checkpointer=InMemorySaver(), interrupt_before=["pay"])
    with agentotel.agent("waits"):
        graph.invoke(ask(), THREAD)
    assert values(traced, INTERRUPTION) == ["paused"] * 2
    with agentotel.agent("resumes"):
        graph.invoke(ask(), THREAD)
        graph.invoke(None, THREAD)
    assert INTERRUPTION not in traced.span("invoke_agent resumes").attributes


def test_leaving_the_stream_at_the_interrupt_is_still_a_pause(traced):
    graph = line(("confirm", lambda state: interrupt("Go on?")), checkpointer=InMemorySaver())
    assert "__interrupt__" in next(graph.stream(ask(), THREAD))
    assert values(traced, INTERRUPTION) == ["paused"] * 2


@pytest.mark.parametrize("style", ["invoke", "ainvoke"])
async def test_an_exception_is_an_error(traced, style):
    with pytest.raises(ValueError, match="invalid literal"):
        await play(style, line(("parse", lambda state: int("x"))), ask())
    assert values(traced, "error.type") == ["ValueError"] * 2
    assert traced.rules == ["crashed-run"]


def approving_agent(order_id, amount):
    refund = tool(agentotel.tool(shop.refund, requires=["get_order"]))
    model = chat(
        calling("get_order", order_id=order_id),
        calling("refund", "call_2", order_id=order_id, amount=amount),
        "Your refund has been processed successfully.",
    )
    approval = HumanInTheLoopMiddleware({"refund": True})
    tools = [get_order, refund]
    return create_agent(model, tools, middleware=[approval], checkpointer=InMemorySaver())


@pytest.mark.parametrize("one_run", [False, True])
@pytest.mark.parametrize(("order_id", "rules"), [("A-1001", []), ("A-1002", ["false-success"])])
def test_an_approved_call_is_judged_as_any_other(traced, one_run, order_id, rules):
    agent = approving_agent(order_id, shop.ORDERS[order_id]["total"])
    with agentotel.agent("desk") if one_run else nullcontext():
        assert "__interrupt__" in agent.invoke(ask(f"Please refund order {order_id}."), THREAD)
        agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert traced.rules == rules
    assert "handoff" not in values(traced, "agentotel.step.kind")


@pytest.mark.parametrize("one_run", [False, True])
@pytest.mark.parametrize("decorated", [False, True])
def test_work_repeated_on_resuming_is_no_loop(traced, one_run, decorated):
    def confirm(state):
        (agentotel.tool(shop.get_order) if decorated else get_order.invoke)("A-1001")
        for question in ("Amount?", "Account?", "Sure?"):
            interrupt(question)

    graph = line(confirm, checkpointer=InMemorySaver())
    with agentotel.agent("desk", input=QUESTION) if one_run else nullcontext():
        for input in (ask(), *[Command(resume="yes")] * 3):
            graph.invoke(input, THREAD)
    assert values(traced, "gen_ai.tool.name") == ["get_order"] * 4
    assert traced.rules == []


@pytest.mark.parametrize("style", ["invoke", "ainvoke", "astream_events"])
@pytest.mark.parametrize("from_subgraph", [False, True])
async def test_a_goto_is_one_handoff(traced, style, from_subgraph):
    def route(state):
        return Command(goto="billing", graph=Command.PARENT if from_subgraph else None)

    builder = StateGraph(MessagesState).add_node("triage", line(route) if from_subgraph else route)
    builder.add_node("billing", lambda state: None).add_edge(START, "triage")
    await play(style, builder.compile(), ask())
    (handoff,) = [path for path in paths(traced) if "transfer" in path]
    assert handoff.startswith(f"{ROOT} > graph_node triage")
    assert handoff.endswith("execute_tool transfer_to_billing")
    assert paths(traced)[-1] == f"{ROOT} > graph_node billing"
    assert values(traced, INTERRUPTION) == values(traced, "error.type") == []


def test_a_target_that_is_no_node_is_not_exported(traced):
    line(("route", lambda state: Command(goto="violet-marmot"))).invoke(ask())
    assert b"violet-marmot" not in traced.exported()


async def test_the_readers_span_is_its_own_between_events(traced):
    graph = line(("one", lambda state: None), ("two", lambda state: None))
    with traced.provider.get_tracer("app").start_as_current_span("request") as request:
        assert [trace.get_current_span() for _ in graph.stream(ask())] == [request] * 2
        assert [trace.get_current_span() async for _ in graph.astream(ask())] == [request] * 2


def test_a_stream_still_open_when_its_loop_closes_ends_quietly(traced, caplog):
    stream = line(("one", lambda state: None), ("two", lambda state: None)).astream(ask())

    async def read_one():
        await anext(stream)

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(read_one())
    assert traced.span(ROOT).attributes[INTERRUPTION] == "cancelled"
    assert caplog.messages == []


def test_runs_that_fail_or_are_abandoned_leave_nothing_behind(traced):
    def work(state):
        tool(shop.get_order).invoke("A-1001")
        int(state["messages"][0].content)

    def held():
        gc.collect()
        return sum(type(item) is LiveStep for item in gc.get_objects())

    graph = line(work, ("more", lambda state: None))
    before = held()
    for _ in range(10):
        graph.invoke(ask("1"))
        next(graph.stream(ask("1")))
        with suppress(ValueError):
            graph.invoke(ask("x"))
    assert paths(traced).count(ROOT) == 30
    assert held() <= before


@pytest.mark.parametrize("scenario", [name for name in RULES if name != "skipped-step"])
def test_the_example_gives_each_scenarios_finding(traced, monkeypatch, capsys, scenario):
    run_here("langgraph_agent.py", scenario, monkeypatch)
    assert traced.rules == RULES[scenario]
    assert scripted_model.SCENARIOS[scenario][-1] in capsys.readouterr().out


def test_the_example_under_agentotel_run(tmp_path):
    example, out = Path(__file__).parents[2] / "examples" / "langgraph_agent.py", tmp_path / "out"
    quiet = {"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"}
    for command in (["run", "--out", out, example, "invented-id"], ["analyze", out]):
        done = subprocess.run(
            [sys.executable, "-m", "agentotel", command[0], "--format", "json", *command[1:]],
            env=quiet | {"AGENTOTEL_STRICT": "1", "LANGSMITH_TRACING": "false"},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        (run,) = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        assert [finding["rule"] for finding in run["findings"]] == ["invented-argument"]
    assert "graph_node tools" in out.read_text()
