"""What is measured. Both the driver and its workers read this."""

from typing import NamedTuple

MARKER = "tangerine"
"""A word in each workload's content, by which the sink tells whether content was exported."""


class Workload(NamedTuple):
    title: str
    calls: int
    """In one round."""
    spans: int = 1
    """The fewest that one call may export."""


WORKLOADS = {
    "small_tool": Workload("Small tool", 500),
    "large_dict": Workload("10 KB dict", 200),
    "large_string": Workload("10 KB string", 200),
    "short_chat": Workload("Chat, 2 messages", 100),
    "long_chat": Workload("Chat, 40 messages, 20 tools", 30),
    "stream": Workload("Stream, 200 chunks", 12),
    "agent": Workload("LangChain agent, 5 tool calls", 10, spans=11),
    "unseen_chat": Workload("Chat, 40 messages never seen before", 30),
}
PEERS = ("official", "openlit", "langfuse", "traceloop", "openinference")
# Each of our set-ups, and the share of the best peer's CPU that it may use.
TARGETS = {"agentotel_tracing": 0.5, "agentotel_defaults": 1.0}
