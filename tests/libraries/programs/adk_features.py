"""This program uses Google ADK in the ways that `test_features.py` lists, in that order."""

import shop
from google.adk.agents import Agent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
from google.adk.tools import AgentTool, FunctionTool
from google.genai import types

import agentotel


def make_agent(name, **options):
    return Agent(name=name, model=LiteLlm(f"openai/{shop.MODEL}"), **options)


def make_support_agent():
    return make_agent("support_agent", tools=[agentotel.tool(tool) for tool in shop.TOOLS])


def converse(agent, user):
    """Every user's session has the same id."""
    sessions = InMemorySessionService()
    runner = Runner(
        agent=agent, app_name="shop", session_service=sessions, auto_create_session=True
    )

    def ask(message):
        content = types.UserContent(message)
        return list(runner.run(user_id=user, session_id="main", new_message=content))

    return ask


question, follow_up, *_, looping = shop.QUESTIONS
ask = converse(make_support_agent(), "first")
ask(question)
ask(follow_up)

converse(make_agent("manager", tools=[AgentTool(make_support_agent())]), "second")(question)

tools = [shop.get_order, FunctionTool(shop.refund_order, require_confirmation=True)]
ask = converse(make_agent("careful", tools=tools), "third")
*_, asked = [call for event in ask(question) for call in event.get_function_calls()]
approval = types.FunctionResponse(id=asked.id, name=asked.name, response={"confirmed": True})
ask(types.Part(function_response=approval))

converse(make_agent("front_desk", sub_agents=[make_support_agent()]), "fourth")(question)

agentotel.init(halt_on="recovery_loop")
try:
    converse(make_support_agent(), "fifth")(looping)
except agentotel.RunHalted:
    print("halted")
