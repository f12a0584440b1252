"""Random traffic on threads and tasks, with memory running out and values too large to copy."""

import asyncio
import gc
import random
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentotel
from agentotel.analysis import engine
from agentotel.policies import conversations, memory
from agentotel.sdk.content import snapshot
from agentotel.sdk.tracing import run
from tests.policies.support import policy

RULES = """
    rules:
      - name: cap
        tools: pay
        require: "sum(calls('pay').map(c, c.args.amount)) + args.amount <= 100"
        enforce: true
      - {name: once, tools: ship, at_most: 1, per: order, enforce: true}
      - {name: first, tools: welcome, require: "!called('welcome')", enforce: true}
      - {name: opt-out, tools: mail, require: "!(args.to in result('opt_outs'))", enforce: true}
      - {name: limit, tools: refund, require: "args.amount <= 50", enforce: true}
"""
TOOLS = ["pay", "ship", "welcome", "opt_outs", "mail", "refund"]
OPTED_OUT = "ann"


def random_call(dice):
    name = dice.choice(TOOLS)
    arguments = {
        "note": dice.choice(["short", "long " * 2000, list(range(500)), object()]),
        "amount": dice.randrange(10, 90),
        "order": dice.randrange(3),
        "to": dice.choice([OPTED_OUT, "bob"]),
    }
    result = [*map(str, range(dice.choice([0, 150, 500]))), OPTED_OUT]
    if dice.random() < 0.15:
        result = "Error: try again"
    return name, arguments, result


class Traffic:
    def __init__(self):
        self.succeeded = defaultdict(list)
        self.denied = []

    def perform(self, user, name, arguments, result):
        def work(**_):
            time.sleep(0.001)
            if isinstance(result, list):
                self.succeeded[user, name].append(arguments)
            return result

        try:
            agentotel.tool(work, name=name)(**arguments)
        except agentotel.PolicyViolation:
            self.denied.append((name, arguments))

    async def turn(self, user, batches):
        with agentotel.run_attributes(conversation_id=user), agentotel.agent("a", input="Help"):
            for batch in batches:
                with agentotel.model_call("m", messages=["Be kind. " * 500]) as model:
                    model.record("On it.")
                await asyncio.gather(*(asyncio.to_thread(self.perform, user, *c) for c in batch))


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("traced", "frequent_switches")
@pytest.mark.parametrize("seed", range(6))
def test_no_forbidden_call_runs_and_none_is_denied_that_needs_only_its_arguments(monkeypatch, seed):
    dice = random.Random(seed)
    monkeypatch.setattr(snapshot, "_MAX_VALUES", 200)
    monkeypatch.setattr(snapshot, "MAX_CHARACTERS", 8000)
    monkeypatch.setattr(conversations, "MAX_BYTES", [0, 30_000, 2**25][seed % 3])
    monkeypatch.setattr(run, "MAX_BYTES", [50_000, 2**27][seed % 2])
    monkeypatch.setattr(memory, "MAX_BYTES", dice.choice([20_000, 2**24]))
    monkeypatch.setattr(engine, "MAX_STEPS", dice.choice([4, 10_000]))
    agentotel.init(policy=policy(RULES))
    traffic = Traffic()

    for _ in range(3):
        turns = []
        for _ in range(8):
            batches = [[random_call(dice) for _ in range(5)] for _ in range(3)]
            turns.append(traffic.turn(f"user-{dice.randrange(6)}", batches))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(asyncio.run, turns))
        gc.collect()  # Until then, a conversation that was pushed out can still be found.

    assert {name for _, name in traffic.succeeded} >= {"pay", "ship", "welcome", "refund"}
    for (_, name), calls in traffic.succeeded.items():
        if name == "pay":
            assert sum(call["amount"] for call in calls) <= 100
        elif name == "ship":
            assert max(Counter(call["order"] for call in calls).values()) == 1
        elif name == "welcome":
            assert len(calls) == 1
        elif name == "mail":
            assert all(call["to"] != OPTED_OUT for call in calls)
        elif name == "refund":
            assert all(call["amount"] <= 50 for call in calls)
    for name, arguments in traffic.denied:
        assert name != "opt_outs"
        assert name != "refund" or arguments["amount"] > 50
