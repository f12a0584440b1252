"""A run that resumes after a framework's approval pause is judged on what came before it."""

import json
from typing import TypedDict

import agents
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

import agentotel
from tests.integrations import openai_agents_drivers as sdk
from tests.integrations import openai_wire as wire
from tests.integrations.langchain_parts import ask, chat, line
from tests.policies.support import one_rule

pytestmark = pytest.mark.usefixtures("traced")
THREAD = {"configurable": {"thread_id": "t"}}
LOOK, SEND = "look_up", "send"
# The demand, the user's answer to a proposal, the model's calls, and how many parcels go out.
CASES = [
    ("at_most: 1", "yes", [SEND, SEND], 1),
    ("at_most: 2", "yes", [SEND, SEND, SEND], 2),
    ("after: look_up", "yes", [LOOK, SEND], 1),
    ("after: look_up", "yes", [SEND], 0),
    ("confirmed: true", "yes", [SEND], 1),
    ("confirmed: true", "no", [SEND], 0),
    ("sources: {parcel: {only: [user]}}", "yes", [SEND], 1),
]


def enforce(demand):
    """A new policy remembers nothing, as in another process."""
    agentotel.init(policy=one_rule("tools: send", demand, "enforce: tool_error"))


def talk(answer):
    return [
        {"role": "user", "content": "Please send parcel P-4410."},
        {"role": "assistant", "content": "Shall I send it today?"},
        {"role": "user", "content": answer},
    ]


def calls(names):
    arguments = json.dumps({"parcel": "P-4410"})
    return [sdk.call(name, arguments, f"call_{n}") for n, name in enumerate(names)]


def look_up(parcel: str) -> str:
    """Find a parcel."""
    return "in the depot"


@pytest.fixture
def sent():
    return []


@pytest.fixture(params=["plain", "decorated"])
def send(request, sent):
    def send(parcel: str, express: bool = False) -> str:
        """Send a parcel."""
        sent.append(parcel)
        return "on its way"

    return agentotel.tool(send) if request.param == "decorated" else send


def sdk_agent(send, names, streamed=False):
    tools = [agents.function_tool(look_up), agents.function_tool(send, needs_approval=True)]
    return sdk.support(sdk.chat_model(*calls(names), "Done.", streamed=streamed), tools=tools)


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize(("demand", "answer", "names", "expected"), CASES)
async def test_the_agents_sdk(send, sent, demand, answer, names, expected, elsewhere):
    enforce(demand)
    agent = sdk_agent(send, names, streamed=elsewhere)
    run = sdk.stream if elsewhere else agents.Runner.run
    result = await run(agent, talk(answer))
    while result.interruptions:
        state = result.to_state()
        if elsewhere:
            enforce(demand)
            state = await agents.RunState.from_string(agent, state.to_string())
        state.approve(state.get_interruptions()[0])
        result = await run(agent, state)
    assert len(sent) == expected


@pytest.mark.parametrize("conversation", [None, "c"])
async def test_a_rejected_call_does_not_count(send, sent, conversation):
    enforce("at_most: 1")
    agent = sdk_agent(send, [SEND, SEND])
    with agentotel.run_attributes(conversation_id=conversation):
        result = await agents.Runner.run(agent, talk("yes"))
        for decide in agents.RunState.reject, agents.RunState.approve:
            state = result.to_state()
            decide(state, result.interruptions[0])
            result = await agents.Runner.run(agent, state)
    assert len(sent) == 1


async def test_what_no_message_shows_outlasts_a_pause(send, sent):
    @agentotel.policy_check
    def is_paid_for() -> bool:
        return True

    def look_up(parcel: str) -> str:
        """Find a parcel."""
        return str(is_paid_for())

    enforce("after: is_paid_for")
    agent = sdk_agent(send, [LOOK, SEND])
    agent.tools[0] = agents.function_tool(look_up)
    result = await agents.Runner.run(agent, talk("yes"))
    state = result.to_state()
    state.approve(result.interruptions[0])
    await agents.Runner.run(agent, state)
    assert len(sent) == 1


def graph(tools, replies, **options):
    model = chat(*(wire.completion(None, *reply) for reply in replies), "Done.")
    return create_agent(model, tools, **options)


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize(("demand", "answer", "names", "expected"), CASES)
async def test_langgraph(send, sent, demand, answer, names, expected, elsewhere):
    enforce(demand)
    agent = graph(
        [tool(look_up), tool(send)],
        [[call] for call in calls(names)],
        middleware=[HumanInTheLoopMiddleware({"send": True})],
        checkpointer=InMemorySaver(),
    )
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    state = agent.invoke({"messages": talk(answer)}, THREAD)
    while "__interrupt__" in state:
        if elsewhere:
            enforce(demand)
            state = await agent.ainvoke(approval, THREAD)
        else:
            state = agent.invoke(approval, THREAD)
    assert len(sent) == expected


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("demand", ["at_most: 1", "after: look_up"])
def test_a_tool_that_interrupts_a_subgraph(sent, demand, elsewhere):
    def send(parcel: str) -> str:
        """Send a parcel."""
        interrupt("May it go?")
        sent.append(parcel)
        return "on its way"

    enforce(demand)
    inner = graph([tool(look_up), tool(send)], [[call] for call in calls([LOOK, SEND])])
    outer = line(("depot", inner), checkpointer=InMemorySaver())
    outer.invoke(ask("Send parcel P-4410."), THREAD)
    if elsewhere:
        enforce(demand)
    outer.invoke(Command(resume=True), THREAD)
    assert len(sent) == 1


def test_a_call_that_ended_beside_the_paused_one_counts(sent):
    def send(parcel: str) -> str:
        """Send a parcel."""
        if parcel == "P-2":
            interrupt("May it go?")
        sent.append(parcel)
        return "on its way"

    both = [sdk.call(SEND, json.dumps({"parcel": name}), name) for name in ("P-1", "P-2")]
    agent = graph([tool(send)], [both], checkpointer=InMemorySaver())
    agent.invoke(ask("Send P-1 and P-2."), THREAD)
    enforce("at_most: 1")
    agent.invoke(Command(resume=True), THREAD)
    assert sent == ["P-1"]


def test_an_approval_is_not_used_up_by_the_pause(sent):
    def send(parcel: str) -> str:
        """Send a parcel."""
        interrupt("May it go?")
        sent.append(parcel)
        return "on its way"

    enforce("approved: true")
    agent = graph([tool(send)], [calls([SEND])], checkpointer=InMemorySaver())
    with agentotel.run_attributes(conversation_id="t"):
        agentotel.approval("send")
    agent.invoke(ask("Send parcel P-4410."), THREAD)
    agent.invoke(Command(resume=True), THREAD)
    assert len(sent) == 1


async def approve_all(agent, request):
    result = await agents.Runner.run(agent, request)
    while result.interruptions:
        state = result.to_state()
        state.approve(result.interruptions[0])
        result = await agents.Runner.run(agent, state)


@pytest.mark.parametrize(
    ("demand", "names"),
    [("at_most: 1", [SEND, SEND]), ("after: look_up", [LOOK, SEND]), ("confirmed: true", [SEND])],
)
@pytest.mark.parametrize("how", ["tool", "handoff"])
async def test_a_pause_in_another_agent(send, sent, demand, names, how):
    enforce(demand)
    depot = sdk_agent(send, names).clone(name="depot")
    if how == "tool":
        model = sdk.chat_model(sdk.call("depot", '{"input": "Send P-4410."}', "outer"), "Done.")
        desk = sdk.support(model, tools=[depot.as_tool("depot", "Sends parcels.")])
    else:
        model = sdk.chat_model(sdk.call("transfer_to_depot", id="outer"))
        desk = sdk.support(model, tools=[], handoffs=[depot])
    await approve_all(desk, talk("yes"))
    assert len(sent) == 1


def test_an_edited_call_counts_once_as_it_ran(send, sent):
    agentotel.init(
        policy=one_rule("tools: send", "at_most: 1", "per: parcel", "enforce: tool_error")
    )
    agent = graph(
        [tool(send)],
        [[call] for call in calls([SEND] * 3)],
        middleware=[HumanInTheLoopMiddleware({"send": True})],
        checkpointer=InMemorySaver(),
    )
    edit = {"type": "edit", "edited_action": {"name": SEND, "args": {"parcel": "P-7"}}}
    agent.invoke({"messages": talk("yes")}, THREAD)
    for decision in edit, edit, {"type": "approve"}:
        agent.invoke(Command(resume={"decisions": [decision]}), THREAD)
    assert sent == ["P-7", "P-4410"]


def test_calls_that_a_summary_replaced_are_unknown_elsewhere(send, sent):
    summary = SummarizationMiddleware(
        chat(*["A parcel was discussed."] * 4), trigger=("messages", 4), keep=("messages", 2)
    )
    agent = graph(
        [tool(look_up), tool(send)],
        [[call] for call in calls([SEND, LOOK, LOOK, SEND])],
        middleware=[summary, HumanInTheLoopMiddleware({"send": True})],
        checkpointer=InMemorySaver(),
    )
    agent.invoke(ask("Send parcel P-4410."), THREAD)
    enforce("at_most: 1")
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    state = agent.invoke(approval, THREAD)
    assert "__interrupt__" in state
    enforce("at_most: 1")
    agent.invoke(approval, THREAD)
    assert len(sent) == 1


class Order(TypedDict):
    parcel: str


def sending_graph(sent, state, rounds):
    """Each round waits for a person, and then its own code sends the parcel."""

    @agentotel.tool
    def send(parcel: str) -> str:
        sent.append(parcel)
        return "on its way"

    def wait(_):
        interrupt("May it go?")

    def dispatch(_):
        send("P-4410")

    nodes = [(f"{node.__name__}{n}", node) for n in range(rounds) for node in (wait, dispatch)]
    builder = StateGraph(state).add_sequence(nodes).add_edge(START, "wait0")
    return builder.compile(checkpointer=InMemorySaver())


STATES = [(Order, {"parcel": "P-4410"}), (MessagesState, ask("Send parcel P-4410."))]


@pytest.mark.parametrize(("state", "request_"), STATES)
@pytest.mark.parametrize(
    ("demand", "processes", "expected"),
    [
        ("at_most: 2", "aaaa", 2),
        ("at_most: 1", "aab", 1),
        ("at_most: 1", "ab", 0),
        ("at_most: 2", "aaba", 1),
        ("require: \"args.parcel != ''\"", "abab", 3),
    ],
)
def test_calls_that_left_no_message_are_unknown_elsewhere(
    sent, state, request_, demand, processes, expected
):
    policies = {name: one_rule("tools: send", demand, "enforce: tool_error") for name in "ab"}
    agent = sending_graph(sent, state, rounds=3)
    for number, process in enumerate(processes):
        agentotel.init(policy=policies[process])
        agent.invoke(Command(resume=True) if number else request_, THREAD)
    assert len(sent) == expected


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("edited", [False, True])
async def test_the_process_that_paused_a_graph_knows_its_past(sent, durability, edited):
    enforce("at_most: 2")
    agent = sending_graph(sent, Order, rounds=2)
    await agent.ainvoke({"parcel": "P-4410"}, THREAD, durability=durability)
    await agent.ainvoke(Command(resume=True), THREAD, durability=durability)
    if edited:
        agent.update_state(THREAD, {"parcel": "P-7"}, as_node="wait1")
    await agent.ainvoke(None if edited else Command(resume=True), THREAD, durability=durability)
    assert len(sent) == 2
