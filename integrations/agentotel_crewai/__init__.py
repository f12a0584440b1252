"""Traces CrewAI's crews, agents and tools. Its event bus reports too late to stop a call."""

from agentotel.integration import Integration, Patches


def _apply(patches: Patches) -> None:
    from agentotel_crewai import agents, tools

    agents.apply(patches)
    tools.apply(patches)


integration = Integration(
    "crewai", "crewai", "1.15.56", "2", _apply, traces="crews, agents and tools", policy="enforced"
)
