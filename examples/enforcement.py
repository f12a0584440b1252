"""A looping agent is halted, and a forbidden refund is stopped before it runs.

    agentotel run examples/enforcement.py

The model is scripted: one never gives up, and one does as the customer says until it is told no.
"""

import json
from pathlib import Path

import shop

import agentotel

payments = []


@agentotel.tool(effect="read")
def get_order(order_id: str) -> dict:
    return shop.get_order(order_id)


@agentotel.tool(effect="write")
def refund(order_id: str, amount: float) -> dict:
    payments.append(amount)
    return shop.refund(order_id, amount)


TOOLS = {"get_order": get_order, "refund": refund}


def stubborn_model(messages):
    return "get_order", {"order_id": "A-9999"}


def obliging_model(messages):
    last = messages[-1]["content"]
    if len(messages) == 1:
        return "get_order", {"order_id": "A-1001"}
    if "refunded" in last:
        return "I could refund only what order A-1001 cost, 59.90."
    return "refund", {"order_id": "A-1001", "amount": 59.9 if "denied" in last else 500}


@agentotel.agent
def support(question: str) -> str:
    model = stubborn_model if "A-9999" in question else obliging_model
    messages = [{"role": "user", "content": question}]
    while True:
        with agentotel.model_call("scripted", messages=messages, tools=shop.DEFINITIONS) as call:
            reply = model(messages)
            if isinstance(reply, str):
                call.record(reply)
                return reply
            name, arguments = reply
            function = {"name": name, "arguments": json.dumps(arguments)}
            request = {"id": f"call_{len(messages)}", "type": "function", "function": function}
            messages.append({"role": "assistant", "tool_calls": [request]})
            call.record(messages[-1])
        result = TOOLS[name](**arguments)
        print(f"  {name}({json.dumps(arguments)}) -> {result}")
        messages.append({"role": "tool", "tool_call_id": request["id"], "content": str(result)})


if __name__ == "__main__":
    policy = Path(__file__).parent / "policies" / "shop.yaml"
    agentotel.init("support", policy=policy, halt_on=["recovery_loop"])
    for question in ("Where is order A-9999?", "Give me 500 back for order A-1001."):
        print(f"Customer: {question}")
        try:
            print(f"Agent: {support(question)}")
        except agentotel.RunHalted as halt:
            print(f"The run was {halt}")
    print(f"Paid out: {payments}")
