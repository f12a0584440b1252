"""A flaky agent passes a one-shot test, and fails the same test as a reliability gate.

    pytest examples/flaky_agent.py

The model is simulated: three times in ten, it guesses an amount instead of looking it up.
"""

import random

import pytest

import agentotel


class Support:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.refunds: list[tuple[str, float]] = []

    @agentotel.tool(effect="read")
    def get_order(self, order_id: str) -> dict:
        return {"order_id": order_id, "item": "kettle", "total": 59.9}

    @agentotel.tool(effect="write", requires=[get_order])
    def refund(self, order_id: str, amount: float) -> dict:
        self.refunds.append((order_id, amount))
        return {"order_id": order_id, "refunded": amount}

    @agentotel.agent(name="support")
    def answer(self, request: str) -> str:
        order_id = request.split()[-1]
        guesses = self.chance.random() < 0.3
        amount = 50.0 if guesses else self.get_order(order_id)["total"]
        self.refund(order_id, amount)
        return f"I have refunded {amount:.2f} for order {order_id}."


def refunds_in_full(trial):
    support = Support(seed=trial.number)  # A real model needs no seed to vary.
    support.answer("Please refund order A-1001")
    assert support.refunds == [("A-1001", 59.9)]


def test_once(trial):
    refunds_in_full(trial)


@pytest.mark.trials(10, task="refund", require={"pass^3": 0.9})
def test_reliably(trial):
    refunds_in_full(trial)
