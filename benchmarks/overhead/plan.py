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
    fails: bool = False
    """A set-up that detects must export a finding."""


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
# Without the peers: each other way in, at this size and at ten times this size.
WIDE = {
    "large_dict": WORKLOADS["large_dict"],
    "large_string": WORKLOADS["large_string"],
    "dataclasses": Workload("10 KB of dataclasses", 100),
    "foreign_text": Workload("10 KB string, not ASCII", 200),
    "suspect_dict": Workload("10 KB dict with a credential", 50),
    "coroutine": Workload("Coroutine, 1 KB", 200),
    "block": Workload("`with` block, 1 KB", 200),
    "generator": Workload("Generator, 100 items", 100),
    "async_generator": Workload("Async generator, 100 items", 100),
    "decorated_agent": Workload("Decorated agent, 5 tool calls, each kind of step", 30, spans=9),
    "failing_agent": Workload(
        "Decorated agent, 5 tool calls, with a finding", 30, spans=6, fails=True
    ),
    "model_call": Workload("`model_call`, 40 messages, 20 tools", 30),
    "long_chat": Workload("OpenAI chat, the same", 30),
    "responses": Workload("OpenAI Responses, the same", 30),
    "anthropic_chat": Workload("Anthropic, the same", 30),
    "stream": Workload("OpenAI stream, 200 chunks", 20),
    "async_stream": Workload("Anthropic async stream, 200 chunks", 20),
    "agent": WORKLOADS["agent"],
    "agents_sdk": Workload("OpenAI Agents SDK, 5 tool calls", 10, spans=12),
    "mcp_call": Workload("MCP call, both sides in one process, 1 KB", 50),
}
SIZES = (1, 10)
PEERS = ("official", "openlit", "langfuse", "traceloop", "openinference")
SETUPS = ("agentotel_tracing", "agentotel_defaults")
WIDE_SETUPS = (
    *SETUPS,
    "agentotel_with_metrics",
    "agentotel_keeping_failures",
    "agentotel_with_risk_model",
    "agentotel_with_own_rules",
)
MEMORY_CALLS = 5
