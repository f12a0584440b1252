"""A support agent's whole runs, as spans, for the tests and benchmarks that need many."""

import json
import random
import time

from agentotel.formats.spans import steps
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind

SCENARIOS = ("healthy", "loop", "invented-id", "false-success")
STYLES = ("vendor", "tools-only", "sdk")
"""Another vendor's spans, the same without model calls, and ours with `detect=False`."""
RESOURCE = {"service.name": "shop"}

_INSTRUCTIONS = "You are the support agent of a web shop. Look an order up before you refund it."
_ARGUMENTS = {
    "find_orders": {"email": "string"},
    "get_order": {"order_id": "string"},
    "search_help": {"page": "integer"},
    "refund_order": {"order_id": "string", "amount": "number"},
}
_TOOLS = [
    ToolSpec(
        name,
        f"Use this to {name.replace('_', ' ')}.",
        {"type": "object", "properties": {key: {"type": kind} for key, kind in types.items()}},
    )
    for name, types in _ARGUMENTS.items()
]
_STEP_NANOSECONDS = 10_000


def support_run(scenario="healthy", style="vendor", calls=3, rng=random):
    """In the order of their ends, so root last. They start now, and take under a millisecond."""
    email, order = f"ann{rng.randrange(10**6)}@example.com", f"ORD-{rng.randrange(10**5, 10**6)}"
    question = f"Please refund my latest order. My email is {email}."
    answer = f"I have refunded 25.50 for order {order}."
    script = _script(scenario, calls, email, order)
    trace_id, root_id, start = rng.randbytes(16).hex(), rng.randbytes(8).hex(), time.time_ns()
    run = [step for step in _steps(question, script, answer) if style != "tools-only" or step.input]
    run.append(Step(StepKind.AGENT, "support", input=question, output=answer))
    for number, step in enumerate(run, 1):
        step.trace_id, step.span_id, step.parent_id = trace_id, rng.randbytes(8).hex(), root_id
        step.start = start + number * _STEP_NANOSECONDS
        step.end = step.start + _STEP_NANOSECONDS // 2
        if style == "sdk":
            step.run_id, step.sequence, step.agent = root_id, number, "support"
    run[-1].span_id, run[-1].parent_id, run[-1].start = root_id, None, start
    spans = [steps.to_span(step, steps.content(step), RESOURCE) for step in run]
    if style != "sdk":
        _as_another_vendor(spans, question, answer)
    return spans


def _script(scenario, calls, email, order):
    """Each call's tool, arguments and result."""
    script = [("find_orders", {"email": email}, {"orders": [order]})]
    if scenario == "loop":
        script += [("get_order", {"order_id": order}, {"error": "timeout"})] * 3
    script.append(("get_order", {"order_id": order}, {"order_id": order, "total": 25.5}))
    for page in range(1, calls - 2):
        article = f"Article {page}: an order can be refunded within thirty days of its delivery."
        script.append(("search_help", {"page": page}, {"text": article, "next_page": page + 1}))
    refunded = "ORD-77Q77" if scenario == "invented-id" else order
    result = {"error": "declined"} if scenario == "false-success" else {"status": "refunded"}
    return [*script, ("refund_order", {"order_id": refunded, "amount": 25.5}, result)]


def _steps(question, script, answer):
    history = [Message("system", _INSTRUCTIONS), Message("user", question)]
    for number, (tool, arguments, result) in enumerate(script):
        call = ToolCall.of(f"call_{number}", tool, arguments)
        yield _chat(history, reply := Message("assistant", tool_calls=(call,)))
        output = json.dumps(result)
        yield Step(StepKind.TOOL, tool, call_id=call.id, input=call.arguments, output=output)
        history = [*history, reply, Message("tool", output, call_id=call.id)]
    yield _chat(history, Message("assistant", answer))


def _chat(history, reply):
    step = Step(StepKind.MODEL, "gpt-4o", operation="chat", provider="openai", tools=_TOOLS)
    step.input_messages, step.reply = history, reply
    step.finish_reason = "tool_calls" if reply.tool_calls else "stop"
    step.input_tokens, step.output_tokens = 100 * len(history), 20
    return step


def _as_another_vendor(spans, question, answer):
    for span in spans:
        span.scope = "another.vendor"
        span.attributes = {k: v for k, v in span.attributes.items() if "agentotel" not in k}
    for side, role, text in (("input", "user", question), ("output", "assistant", answer)):
        message = {"role": role, "parts": [{"type": "text", "content": text}]}
        spans[-1].attributes[f"gen_ai.{side}.messages"] = json.dumps([message])
