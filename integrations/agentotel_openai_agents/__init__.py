"""Traces the OpenAI Agents SDK by wrapping what it executes. Its own tracing plays no part."""

from agentotel.integration import Integration, Patches
from agentotel_openai_agents import guardrails, models, runs, tools


def _apply(patches: Patches) -> None:
    for part in (runs, models, tools, guardrails):
        part.apply(patches)


integration = Integration("agents", "openai-agents", "0.14", "1", _apply)
