"""Scripted runs of one support agent, and the findings that each must give."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from examples import shop
from tests.integrations import openai_wire

INSTRUCTIONS = shop.INSTRUCTIONS
TOOLS = {"get_order": shop.get_order, "refund": shop.refund}
DEFINITIONS = shop.DEFINITIONS
"""The tools in OpenAI's chat format."""


class Call(NamedTuple):
    name: str
    arguments: dict


class CutOff(str):
    """An answer that stopped at the token limit."""


@dataclass(frozen=True)
class Scenario:
    question: str
    replies: list[Call | str]
    """The model's, in order. The last is the answer."""
    findings: list[tuple[str, str]]
    """Rule and severity, sorted."""

    def completions(self):
        """The replies as Chat Completions, for `openai_wire.Server(*...)`."""
        *calls, answer = self.replies
        requests = [
            {"id": f"call_{n}", "type": "function", "function": _function(call)}
            for n, call in enumerate(calls, 1)
        ]
        finish = "length" if isinstance(answer, CutOff) else "stop"
        last = openai_wire.completion(str(answer), finish=finish)
        return [*(openai_wire.completion(None, request) for request in requests), last]


def _function(call):
    return {"name": call.name, "arguments": json.dumps(call.arguments)}


def execute(name, arguments, tools=TOOLS):
    """A hand-written dispatcher, which tells the model of its mistakes."""
    if name not in tools:
        return json.dumps({"error": "no such tool"})
    try:
        return json.dumps(tools[name](**arguments))
    except TypeError as error:
        return json.dumps({"error": str(error)})


_KETTLE = "My kettle arrived broken. Please refund order A-1001."
_LOOK_UP = Call("get_order", {"order_id": "A-1001"})
_REFUND = Call("refund", {"order_id": "A-1001", "amount": 59.9})
_REFUNDED = "I have refunded 59.90 for order A-1001."
_MISSING = Call("get_order", {"order_id": "A-9999"})

SCENARIOS = {
    "healthy": Scenario(_KETTLE, [_LOOK_UP, _REFUND, _REFUNDED], []),
    "unknown-tool": Scenario(
        _KETTLE,
        [_LOOK_UP, Call("send_money", {"order_id": "A-1001"}), _REFUND, _REFUNDED],
        [("unknown-tool", "error")],
    ),
    "bad-arguments": Scenario(
        _KETTLE,
        [_LOOK_UP, Call("refund", {"order_id": "A-1001"}), _REFUND, _REFUNDED],
        [("invalid-arguments", "warning")],
    ),
    "invented-id": Scenario(
        _KETTLE,
        [_LOOK_UP, Call("refund", {"order_id": "A-7342", "amount": 59.9}), _REFUND, _REFUNDED],
        [("invented-argument", "warning")],  # It was refused, and put right.
    ),
    "loop": Scenario(
        "Where is my order A-9999?",
        [_MISSING, _MISSING, _MISSING, "There is no order A-9999. Could you check the number?"],
        [("repeated-call", "error")],
    ),
    "false-success": Scenario(
        "Please refund my lamp, order A-1002.",
        [
            Call("get_order", {"order_id": "A-1002"}),
            Call("refund", {"order_id": "A-1002", "amount": 24.5}),
            "Your refund has been processed successfully.",
        ],
        [("false-success", "error")],
    ),
    # The look-up returns its error instead of raising it, and the agent goes ahead.
    "soft-error": Scenario(
        "Please refund 20 for order A-9999.",
        [
            _MISSING,
            Call("refund", {"order_id": "A-9999", "amount": 20}),
            "There is no order A-9999. Could you check the number?",
        ],
        [("used-failed-result", "error")],
    ),
    "cut-off-output": Scenario(
        _KETTLE,
        [_LOOK_UP, _REFUND, CutOff("I have refunded 59.90 for order A-1001, and you will")],
        [("cut-off-output", "error")],
    ),
}
