"""Traces the OpenAI Agents SDK by wrapping what it executes. Its own tracing plays no part."""

from agentotel.integration import Integration, Patches


def _apply(patches: Patches) -> None:
    from agentotel_openai_agents import guardrails, models, runs, tools

    for part in (runs, models, tools, guardrails):
        part.apply(patches)


integration = Integration(
    "agents",
    "openai-agents",
    "0.14",
    "1",
    _apply,
    traces="agents, tools, handoffs and guardrails",
    policy="enforced",
)
