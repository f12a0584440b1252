"""The shop has the tools that every program offers, and the questions that it is to answer."""

import json
import os

INSTRUCTIONS = "You are the support agent of Example Toys. Look up an order before any refund."
MODEL = "gpt-4o-mini"
MAX_TURNS = 100
URL = os.environ["SCRIPTED_MODEL_URL"]
QUESTIONS = json.loads(os.environ["SCRIPTED_QUESTIONS"])


def get_order(order_id: str) -> dict:
    """Look up one order.

    Args:
        order_id: The order's id.
    """
    if order_id.startswith("ORD-3"):
        return fail(order_id, "order service timed out")
    return {"order_id": order_id, "item": "toy rocket", "total": 42.5, "status": "delivered"}


def refund_order(order_id: str, amount: float) -> dict:
    """Refund an order.

    Args:
        order_id: The order's id.
        amount: The amount in dollars.
    """
    print(f"refund_order ran for {order_id}")
    if order_id.startswith("ORD-4"):
        return fail(order_id, "payment gateway declined the refund")
    return {"refund_id": "REF-9001", "order_id": order_id, "amount": amount, "status": "refunded"}


def fail(order_id, message):
    """The last digit of the order's id decides whether a tool raises its error or returns it."""
    if order_id.endswith("2"):
        raise RuntimeError(message)
    return {"error": message}


TOOLS = [get_order, refund_order]
