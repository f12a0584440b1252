"""Bytes that open runs hold, set by the resident memory in benchmarks/collector_memory.py."""

from sys import getsizeof
from typing import Any

from agentotel.model.messages import Message
from agentotel.model.step import Step

RUN_OVERHEAD, STEP_OVERHEAD, ITEM_OVERHEAD, ANALYSIS_OVERHEAD = 4096, 1152, 200, 16_384


def step_bytes(step: Step) -> int:
    """Without a model call's history and tools, which it shares with others."""
    texts = step.name, step.input, step.output, step.error_text, step.trusted
    size = STEP_OVERHEAD + sum(map(getsizeof, filter(None, texts)))
    return size + message_bytes(step.reply) if step.reply else size


def resource_bytes(resource: dict[str, Any]) -> int:
    return sum(ITEM_OVERHEAD + len(str(value)) for value in resource.values())


def message_bytes(message: Message) -> int:
    calls = sum(ITEM_OVERHEAD + getsizeof(call.arguments) for call in message.tool_calls)
    return ITEM_OVERHEAD + getsizeof(message.text) + len(message.reasoning) + calls
