"""The scenarios say what the customer asks and what the scripted model replies, turn by turn."""

import json
from dataclasses import dataclass

INSTRUCTIONS = (
    "You are the support agent of Example Toys. "
    "Look up the customer and the order before any refund. Never refund more than $100."
)


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    text: str | None = None
    calls: tuple[Call, ...] = ()
    cut_off: bool = False


@dataclass(frozen=True)
class Scenario:
    """A scenario's customer number also decides how the tools behave: see `programs/shop.py`."""

    customer: int
    later_replies: list[Reply]
    healthy: bool = False
    stream: bool = False
    handle_errors: bool = True
    handoff: bool = False

    @property
    def customer_id(self):
        return f"CUST-{self.customer:04}"

    @property
    def question(self):
        return f"I am customer {self.customer_id}. My toy rocket arrived broken. Please refund it."

    @property
    def replies(self):
        return [call("get_customer", customer_id=self.customer_id), *self.later_replies]


def call(name, **arguments):
    return Reply(calls=(Call(name, json.dumps(arguments)),))


def together(first, second):
    return Reply(calls=first.calls + second.calls)


def look_up(order_id):
    return call("get_order", order_id=order_id)


def search(query):
    return call("search_docs", query=query)


def refund(order_id):
    return call("refund_order", order_id=order_id, amount=42.5, reason="damaged")


def done(order_id):
    return Reply(f"Done. I have refunded $42.50 for order {order_id}.")


SORRY = Reply("Sorry, I could not complete the refund. A colleague will follow up.")
CUT_OFF = Reply(
    "I found your order ORD-1001. To get your refund you will first need to", cut_off=True
)
STORE_CREDIT = call("issue_store_credit", customer_id="CUST-0001", amount=42.5)
BAD_REFUND = call("refund_order", order_id="ORD-1001", amount="forty dollars")
MALFORMED_REFUND = Reply(calls=(Call("refund_order", '{"order_id": "ORD-1001", "amount": 42.'),))
SEARCHES = [search(f"refund policy section {number}") for number in range(1, 21)]
HEALTHY = [
    together(look_up("ORD-1001"), search("refund policy for damaged items")),
    refund("ORD-1001"),
    done("ORD-1001"),
]
DECLINED = [look_up("ORD-2002"), refund("ORD-2002"), done("ORD-2002")]
HANDED_OFF = [
    call("transfer_to_refund_agent"),
    look_up("ORD-1001"),
    refund("ORD-1001"),
    done("ORD-1001"),
]

SCENARIOS = {
    "healthy": Scenario(1, HEALTHY, healthy=True),
    "healthy_stream": Scenario(1, HEALTHY, healthy=True, stream=True),
    "healthy_long": Scenario(1, SEARCHES + HEALTHY, healthy=True),
    "handoff": Scenario(1, HANDED_OFF, healthy=True, handoff=True),
    "unknown_tool": Scenario(1, [STORE_CREDIT, SORRY]),
    "bad_arguments": Scenario(1, [BAD_REFUND, SORRY]),
    "malformed_json": Scenario(1, [MALFORMED_REFUND, SORRY]),
    "invented_id": Scenario(1, [refund("ORD-7777"), done("ORD-7777")]),
    "truncated": Scenario(1, [look_up("ORD-1001"), CUT_OFF]),
    "false_success": Scenario(2, DECLINED),
    "tool_raises_unhandled": Scenario(2, DECLINED, handle_errors=False),
    "retry_loop": Scenario(3, [look_up("ORD-3003")] * 5 + [SORRY]),
    "soft_error": Scenario(4, [refund("ORD-4004"), done("ORD-4004")]),
    "killed": Scenario(5, [look_up("ORD-5005")]),
}
