"""This program runs the agent on CrewAI. Its argument is `crew`, `async`, `agent` or `react`."""

import asyncio
import sys

import shop
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool

style = sys.argv[1]
llm = LLM(model=f"openai/{shop.MODEL}")
if style == "react":
    type(llm).supports_function_calling = lambda _: False

for question in shop.QUESTIONS:
    agent = Agent(
        role="support_agent",
        goal="Help the customer.",
        backstory=shop.INSTRUCTIONS,
        llm=llm,
        max_iter=shop.MAX_TURNS,
        tools=[tool(function) for function in shop.TOOLS],
    )
    task = Task(description="{question}", expected_output="A short reply.", agent=agent)
    crew = Crew(agents=[agent], tasks=[task])
    if style == "agent":
        agent.kickoff(question)
    elif style == "async":
        asyncio.run(crew.akickoff({"question": question}))
    else:
        crew.kickoff({"question": question})
