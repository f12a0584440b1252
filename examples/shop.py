"""The small shop that the example agents work in."""

INSTRUCTIONS = "You are a shop's support agent. Look an order up before you refund it."
ORDERS = {
    "A-1001": {"item": "kettle", "total": 59.9, "paid_by": "card"},
    "A-1002": {"item": "lamp", "total": 24.5, "paid_by": "voucher"},
}


def get_order(order_id: str) -> dict:
    """Look an order up."""
    if order_id not in ORDERS:
        return {"error": "order not found"}
    return {"order_id": order_id} | ORDERS[order_id]


def refund(order_id: str, amount: float) -> dict:
    """Pay an order back."""
    if order_id not in ORDERS:
        return {"error": "order not found"}
    if ORDERS[order_id]["paid_by"] == "voucher":
        return {"error": "a voucher cannot be refunded"}
    return {"order_id": order_id, "refunded": amount}


def definition(function, **types):
    properties = {name: {"type": kind} for name, kind in types.items()}
    schema = {"type": "object", "properties": properties, "required": list(types)}
    declared = {"name": function.__name__, "description": function.__doc__, "parameters": schema}
    return {"type": "function", "function": declared}


DEFINITIONS = [
    definition(get_order, order_id="string"),
    definition(refund, order_id="string", amount="number"),
]
