"""The scenarios through `create_agent`, a hand-built graph and a hand-written LangChain loop."""

from langchain.agents import create_agent
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from tests.integrations import openai_wire as wire
from tests.integrations.decorator_drivers import DECORATED, opening
from tests.integrations.langchain_parts import ask, chat, get_order, refund
from tests.integrations.scenarios import INSTRUCTIONS, execute

TOOLS = [get_order, refund]


def langchain_agent(scenario, tools=TOOLS):
    agent = create_agent(chat(*scenario.completions()), tools, system_prompt=INSTRUCTIONS)
    agent.invoke(ask(scenario.question))


def langchain_agent_with_decorators(scenario):
    langchain_agent(scenario, [tool(function) for function in DECORATED.values()])


async def langgraph_streaming_tokens(scenario):
    model = chat(*map(_as_chunks, scenario.completions())).bind_tools(TOOLS)

    async def think(state):
        return {"messages": await model.ainvoke([SystemMessage(INSTRUCTIONS), *state["messages"]])}

    builder = StateGraph(MessagesState).add_node(think).add_node(ToolNode(TOOLS))
    builder.add_edge(START, "think").add_edge("tools", "think")
    graph = builder.add_conditional_edges("think", tools_condition).compile()
    async for _ in graph.astream(ask(scenario.question), stream_mode="messages"):
        pass


def langchain_loop(scenario):
    model, messages = chat(*scenario.completions()).bind_tools(TOOLS), opening(scenario)
    functions = {tool.name: tool.func for tool in TOOLS}
    for _ in scenario.replies:
        messages.append(reply := model.invoke(messages))
        for call in reply.tool_calls:
            result = execute(call["name"], call["args"], functions)
            messages.append(ToolMessage(result, tool_call_id=call["id"]))


def _as_chunks(completion):
    (choice,) = completion["choices"]
    *events, _, usage, done = wire.chunks(
        choice["message"]["content"], *choice["message"].get("tool_calls", ())
    )
    return [*events, wire.chunk({}, choice["finish_reason"]), usage, done]


DRIVERS = [
    langchain_agent,
    langchain_agent_with_decorators,
    langgraph_streaming_tokens,
    langchain_loop,
]
