"""Estimates the memory that runs hold, and keeps count of it."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from agentotel.model.continuation import Continuation
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import Step

# In bytes, set by the resident memory in benchmarks/collector_memory.py.
RUN_OVERHEAD = 4096
STEP_OVERHEAD = 1152
ITEM_OVERHEAD = 200
ANALYSIS_OVERHEAD = 16_384
_text_bytes = str.__sizeof__  # `sys.getsizeof` takes several times as long.

Key = TypeVar("Key")
Value = TypeVar("Value")


class SizedDict(OrderedDict[Key, Value]):
    """A dictionary that knows the total size of its values. Take them out with `remove`."""

    def __init__(self) -> None:
        super().__init__()
        self.size = 0
        self._sizes: dict[Key, int] = {}

    def resize(self, key: Key, size: int) -> None:
        self.size += size - self._sizes.get(key, 0)
        self._sizes[key] = size

    def remove(self, key: Key) -> Value:
        self.size -= self._sizes.pop(key, 0)
        return self.pop(key)

    def oldest(self) -> Key:
        return next(iter(self))


class TraceBuffer(Generic[Key, Value]):
    """Holds the spans of traces that have shown no agent yet, and drops the oldest traces."""

    def __init__(self, max_bytes: float) -> None:
        self.size = 0
        self._max_bytes = max_bytes
        self._traces: OrderedDict[Key, tuple[list[Value], int]] = OrderedDict()

    def hold(self, traces: Mapping[Key, list[Value]], span_bytes: int) -> None:
        for trace_id, spans in traces.items():
            held, size = self._traces.get(trace_id, ([], 0))
            held += spans
            self._traces[trace_id] = held, size + span_bytes * len(spans)
        self.size += span_bytes * sum(map(len, traces.values()))
        while self.size > self._max_bytes:
            _, (_, size) = self._traces.popitem(last=False)
            self.size -= size

    def take(self, trace_id: Key) -> list[Value]:
        spans, size = self._traces.pop(trace_id, ([], 0))
        self.size -= size
        return spans


def step_bytes(step: Step) -> int:
    """Returns a step's size without a model call's history and tools, which are shared."""
    texts = step.name, step.input, step.output, step.error_text, step.trusted
    size = STEP_OVERHEAD + sum(map(_text_bytes, filter(None, texts)))
    return size + message_bytes(step.reply) if step.reply else size


def continuation_bytes(continuation: Continuation) -> int:
    reuses = len(continuation.reused_messages) + len(continuation.reused_tools)
    messages = sum(map(message_bytes, continuation.messages or ()))
    return ITEM_OVERHEAD * reuses + messages + sum(map(tool_bytes, continuation.tools or ()))


def tool_bytes(tool: ToolSpec) -> int:
    return ITEM_OVERHEAD + len(tool.description)


def resource_bytes(resource: dict[str, Any]) -> int:
    return ITEM_OVERHEAD * len(resource) + sum(map(len, map(str, resource.values())))


def message_bytes(message: Message) -> int:
    size = ITEM_OVERHEAD + _text_bytes(message.text) + len(message.reasoning)
    for call in message.tool_calls:
        size += ITEM_OVERHEAD + _text_bytes(call.arguments)
    return size
