"""Trials of a real LangGraph agent. Only its model is scripted."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import agentotel
from agentotel.testing import Faults, camel_case_keys, run_trials


@agentotel.tool
def get_order(order_id: str) -> dict:
    """Look an order up."""
    return {"order_id": order_id, "status": "sent"}


class RetriesOnce(BaseChatModel):
    _llm_type = "scripted"

    def _generate(self, messages, *_, **__):
        if "sent" in messages[-1].text or len(messages) > 3:
            reply = AIMessage(messages[-1].text)
        else:
            call = {"name": "get_order", "args": {"order_id": "A-1"}, "id": f"c{len(messages)}"}
            reply = AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def test_faults_and_changes_reach_a_graphs_tools_and_its_own_error_handling():
    graph = StateGraph(MessagesState)
    graph.add_node("think", lambda state: {"messages": RetriesOnce().invoke(state["messages"])})
    graph.add_node(ToolNode([get_order], handle_tool_errors=True))
    graph.add_edge(START, "think").add_edge("tools", "think")
    agent = graph.add_conditional_edges("think", tools_condition).compile(name="support")
    answers = []

    def attempt(trial):
        answers.append(agent.invoke({"messages": ["Where is A-1?"]})["messages"][-1].text)
        trial.assert_called("get_order", order_id="A-1")
        return "sent" in answers[-1]

    trials = run_trials(attempt, 8, faults=Faults(0.5), changes=[camel_case_keys])
    faulted = [trial for trial in trials.trials if trial.variant == "fault"]
    assert {len(trial.perturbations) for trial in faulted} == {0, 1, 2}
    assert trials.failed == [trial for trial in faulted if len(trial.perturbations) == 2]
    assert [len(trial.calls) for trial in faulted] == [1 + bool(t.perturbations) for t in faulted]
    assert "orderId" in answers[-1]
    assert [group.label for group in trials.reliability.by_agents] == ["1"]
