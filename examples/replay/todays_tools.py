"""The tools of ../support_agent.py, after a change: an order's total now leaves out shipping."""

import agentotel

ORDERS = {"A-1001": {"item": "kettle", "total": 54.9, "shipping": 5.0, "paid_by": "card"}}


@agentotel.tool(effect="read")
def get_order(order_id: str) -> dict:
    if order_id not in ORDERS:
        return {"error": "order not found"}
    return {"order_id": order_id} | ORDERS[order_id]


@agentotel.tool(effect="write")
def refund(order_id: str, amount: float) -> dict:
    print(f"Paying back {amount} for {order_id}")  # Replay does not get here.
    return {"order_id": order_id, "refunded": amount}
