"""The runs that every library is put through. `programs/shop.py` says how the tools behave."""

from dataclasses import dataclass

from tests.dialects.recorder.scenarios import SORRY, Reply, call, done, look_up

# Pieces of the instructions, the questions, the arguments, the results and the answers.
CONTENT = ["Example Toys", "ORD-", "rocket", "REF-9001", "gateway", "service timed", "colleague"]


@dataclass(frozen=True)
class ScriptedRun:
    order_id: str
    replies: list[Reply]
    kind: str | None = None
    """The kind of the finding that the run must give."""
    failed_calls: int = 0

    @property
    def question(self):
        return f"The toy rocket of my order {self.order_id} arrived broken. Please refund it."

    @property
    def tools(self):
        return [call.name for reply in self.replies for call in reply.calls]


def refund(order_id):
    return call("refund_order", order_id=order_id, amount=42.5)


def refunding(order_id, refunded_id):
    return [look_up(order_id), refund(refunded_id), done(refunded_id)]


def four_runs(last_digit):
    healthy, invented, loop, declined = (f"ORD-{first}00{last_digit}" for first in "1234")
    return [
        ScriptedRun(healthy, refunding(healthy, healthy)),
        ScriptedRun(invented, refunding(invented, "ORD-7777"), "tool_hallucination"),
        ScriptedRun(loop, [look_up(loop)] * 5 + [SORRY], "recovery_loop", failed_calls=5),
        ScriptedRun(declined, refunding(declined, declined), "premature_termination", 1),
    ]


RETURNING_ERRORS = four_runs(1)
RAISING_ERRORS = four_runs(2)
