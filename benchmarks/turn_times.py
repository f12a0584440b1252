"""Measures what a turn costs the calling thread, early and late in a long conversation.

    python -m benchmarks.turn_times [--turns N...] [--rounds N]

Each turn is a run with two model calls and a tool call, and sends the whole conversation so far.
The figures are the CPU time that the SDK adds with its default settings, in the best round.
"""

import argparse
import gc
import json
import time
from collections import deque

from openai.types.chat import ChatCompletion
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.trace import TracerProvider

import agentotel
from benchmarks.overhead import workloads
from benchmarks.overhead.workloads import MODEL, SYSTEM, httpx

TOOLS = workloads.definitions(1)
PLAYED_TURNS = 3
"""The turns before these are only history, which saves playing the whole conversation."""


class Recorded:
    """A model whose calls the application records itself."""

    name = "model_call"

    def chat(self, messages, reply):
        with agentotel.model_call(MODEL, messages=messages, tools=TOOLS) as call:
            call.record(reply)


class OpenAI:
    """A model behind the OpenAI client."""

    name = "OpenAI client"

    def __init__(self):
        self.replies = deque()
        self.client = workloads.openai_client(self.respond)

    def respond(self):
        choice = {"index": 0, "message": self.replies.popleft(), "finish_reason": "stop"}
        return httpx.Response(200, json={"model": MODEL, "choices": [choice]})

    def chat(self, messages, reply):
        self.replies.append(reply)
        # `create` first walks every message, and the noise of that would hide what we add.
        body = {"model": MODEL, "messages": messages, "tools": TOOLS}
        self.client.post("/chat/completions", body=body, cast_to=ChatCompletion)


results = deque()


@agentotel.tool
def get_order(order_id: str):
    """Look up an order."""
    return results.popleft()


def play_turn(model, messages):
    """Adds a turn to the conversation, and returns the seconds that it took."""
    question, request, result, answer = workloads._turn()
    arguments = json.loads(request["tool_calls"][0]["function"]["arguments"])
    results.append(result["content"])
    start = time.thread_time()
    with agentotel.agent("agent"):
        messages.append(question)
        model.chat(messages, request)
        get_order(**arguments)
        messages += [request, result]
        model.chat(messages, answer)
        messages.append(answer)
    return time.thread_time() - start


def time_turn(model, number):
    messages = [SYSTEM]
    for _ in range(number - PLAYED_TURNS):
        messages += workloads._turn()
    return [play_turn(model, messages) for _ in range(min(number, PLAYED_TURNS))][-1]


def time_turns(models, numbers, rounds):
    for model in models:
        time_turn(model, PLAYED_TURNS)
    gc.freeze()
    return {
        (model.name, number): min(time_turn(model, number) for _ in range(rounds))
        for model in models
        for number in numbers
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, nargs="+", default=[1, 10, 100, 400])
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()

    models = [Recorded(), OpenAI()]
    plain = time_turns(models, arguments.turns, arguments.rounds)
    agentotel.init(tracer_provider=TracerProvider(), meter_provider=MeterProvider(), strict=True)
    traced = time_turns(models, arguments.turns, arguments.rounds)
    for (name, number), seconds in traced.items():
        print(f"{name}, turn {number}: {(seconds - plain[name, number]) * 1000:.2f} ms")


if __name__ == "__main__":
    main()
