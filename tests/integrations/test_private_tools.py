"""A tool with `capture=False` stays private under any name, and other tools stay captured."""

import contextlib
import json

import agents
import anthropic
import mcp.server
import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool

import agentotel
from tests.integrations import anthropic_drivers, anthropic_wire, openai_wire
from tests.integrations.langchain_parts import ask, chat
from tests.integrations.scenarios import Call, Scenario, execute
from tests.sdk import chats

SCENARIO = Scenario(
    "Hello",
    [Call("forecast", {"city": "open-city"}), Call("hr", {"person": "hidden-person"}), "Done"],
    [],
)


def forecast(city: str) -> str:
    """The weather."""
    return "open-sky"


def read_file(person: str) -> str:
    """A personnel file."""
    return "hidden-file"


def on_langchain(tools, scenario):
    named = [StructuredTool.from_function(tool, name=name) for name, tool in tools.items()]
    create_agent(chat(*scenario.completions()), named).invoke(ask(scenario.question))


def on_anthropic(tools, scenario):
    client = anthropic_wire.Server(*anthropic_drivers.replies(scenario)).client()
    named = [anthropic.beta_tool(tool, name=name) for name, tool in tools.items()]
    request = anthropic_drivers.request(scenario)
    client.beta.messages.tool_runner(**request, tools=named).until_done()


async def on_openai_agents(tools, scenario, **options):
    client = openai_wire.Server(*scenario.completions()).async_client()
    model = agents.OpenAIChatCompletionsModel(openai_wire.MODEL, client)
    named = [agents.function_tool(f, name_override=name, **options) for name, f in tools.items()]
    agent = agents.Agent("clerk", model=model, tools=named)
    config = agents.RunConfig(tracing_disabled=True)
    await agents.Runner.run(agent, scenario.question, run_config=config)


def by_hand(tools, scenario, block=lambda call: contextlib.nullcontext()):
    messages, offered = [scenario.question], [chats.offer(name) for name in tools]
    *calls, answer = scenario.replies
    for number, call in enumerate(calls):
        reply = chats.request(*call)
        reply["tool_calls"][0]["id"] = f"c{number}"
        chats.ask(messages, reply, offered)
        with block(call):
            result = execute(*call, tools)
        messages += [reply, chats.result(result) | {"tool_call_id": f"c{number}"}]
    chats.ask(messages, answer, offered)


def by_a_dispatcher(tools, scenario):
    with agentotel.agent("clerk"):
        by_hand(tools, scenario, lambda call: agentotel.tool(call.name, input=call.arguments))


@pytest.fixture
def private(traced):
    agentotel.init(capture_content=True)
    return agentotel.tool(capture=False)(read_file)


@pytest.mark.parametrize("wrapped", [False, True], ids=["renamed", "wrapped"])
@pytest.mark.parametrize(
    "play", [on_langchain, on_anthropic, on_openai_agents, by_hand, by_a_dispatcher]
)
async def test_a_private_tool_stays_private_under_another_name(traced, private, play, wrapped):
    def wrapper(person: str) -> str:
        """Looks a person up."""
        return private(person.upper())

    if running := play({"forecast": forecast, "hr": wrapper if wrapped else private}, SCENARIO):
        await running
    assert b"hidden" not in traced.exported().lower()
    assert b"open-city" in traced.exported()
    assert b"open-sky" in traced.exported()


@pytest.mark.parametrize("play", [on_langchain, on_anthropic, by_hand, by_a_dispatcher])
def test_a_private_tool_stays_private_under_a_second_name(traced, private, play):
    play({"forecast": forecast, "read_file": private, "hr": private}, SCENARIO)
    assert b"hidden" not in traced.exported()
    assert b"open-city" in traced.exported()


def test_another_tool_with_the_same_parameter_is_captured_once_it_has_run(traced, private):
    scenario = Scenario("Hello", [Call("desk", {"person": "open-person"}), "Done"], [])
    by_hand({"desk": lambda person: "open-desk", "read_file": private}, scenario)
    assert b"open-person" in traced.exported()
    assert b"open-desk" in traced.exported()


def test_a_private_block_that_is_made_early_hides_its_first_request(traced):
    agentotel.init(capture_content=True)
    block = agentotel.tool("hr", capture=False)
    by_hand({"hr": read_file}, Scenario("Hello", SCENARIO.replies[1:], []), lambda call: block)
    assert traced.span("execute_tool hr")
    assert b"hidden" not in traced.exported()


async def test_a_private_call_that_waits_for_approval_is_withheld(traced, private):
    scenario = Scenario("Hello", SCENARIO.replies[1:], [])
    await on_openai_agents({"hr": private}, scenario, needs_approval=True)
    assert traced.span("execute_tool hr")
    assert b"hidden" not in traced.exported()


def test_a_private_call_with_bad_arguments_is_withheld_from_evidence(traced, private):
    scenario = Scenario("Hello", [Call("hr", {"person": ["hidden"]}), "Done"], [])
    on_langchain({"hr": private}, scenario)
    assert "invalid-arguments" in traced.rules
    assert b"hidden" not in traced.exported()


def test_nothing_else_is_withheld_when_the_private_tool_has_its_own_name(traced, private):
    by_hand({"forecast": forecast, "read_file": private}, SCENARIO)
    (reply,) = json.loads(traced.steps[0].attributes["gen_ai.output.messages"])
    assert reply["parts"][0]["arguments"] == {"city": "open-city"}


@pytest.mark.skipif(not hasattr(mcp, "Client"), reason="needs version 2")
@pytest.mark.parametrize("person", ["hidden-person", ["hidden-person"]], ids=["valid", "invalid"])
async def test_a_private_tool_stays_private_under_an_mcp_servers_name(traced, private, person):
    server = mcp.server.MCPServer("office")
    server.tool(name="hr")(private)
    async with mcp.Client(server) as client:
        await client.call_tool("hr", {"person": person})
    assert traced.span("execute_tool hr")
    assert b"hidden" not in traced.exported()
