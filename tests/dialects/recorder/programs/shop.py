"""The shop has the agent's four tools. Frameworks show their docstrings and types to the model."""

import os

import telemetry

DECLINED = "payment gateway declined the refund"


def get_customer(customer_id: str) -> dict:
    """Look up a customer and their order ids."""
    digit = customer_id[-1]
    return {
        "customer_id": customer_id,
        "name": "Testy McFakeface",
        "email": "testy@example.com",
        "orders": [f"ORD-{digit}00{digit}"],
    }


def get_order(order_id: str) -> dict:
    """Look up one order."""
    if order_id == "ORD-3003":
        raise TimeoutError("order service timed out")
    if order_id == "ORD-5005":
        telemetry.flush()
        os._exit(1)
    return {"order_id": order_id, "item": "toy rocket", "total": 42.5, "status": "delivered"}


def refund_order(order_id: str, amount: float, reason: str) -> dict:
    """Refund an order."""
    if order_id == "ORD-2002":
        raise RuntimeError(DECLINED)
    if order_id == "ORD-4004":
        return {"error": DECLINED}
    return {"refund_id": "REF-9001", "order_id": order_id, "amount": amount, "status": "refunded"}


def search_docs(query: str) -> str:
    """Search the help centre."""
    return f"Help article on '{query}': damaged items can be refunded within 30 days."


TOOLS = [get_customer, get_order, refund_order, search_docs]
