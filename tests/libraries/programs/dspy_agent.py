"""This program runs the agent on DSPy. Its argument is `text`, or `native` for async tool calls."""

import asyncio
import sys

import dspy
import shop

native = sys.argv[1] == "native"
lm = dspy.LM(f"openai/{shop.MODEL}", api_base=f"{shop.URL}/v1", model_type="chat", cache=False)
dspy.configure(lm=lm, adapter=dspy.ChatAdapter(use_native_function_calling=native))
signature = dspy.Signature("question -> answer", shop.INSTRUCTIONS)
agent = dspy.ReAct(signature, tools=shop.TOOLS, max_iters=shop.MAX_TURNS)
for question in shop.QUESTIONS:
    if native:
        asyncio.run(agent.acall(question=question))
    else:
        agent(question=question)
