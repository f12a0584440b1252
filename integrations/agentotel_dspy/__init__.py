"""Traces DSPy's modules, tools and model calls. DSPy has an HTTP client of its own."""

from agentotel.integration import Integration, Patches


def _apply(patches: Patches) -> None:
    from agentotel_dspy import models, modules

    models.apply(patches)
    modules.apply(patches)


integration = Integration(
    "dspy", "dspy", "3.5", "4", _apply, traces="modules, model calls and tools", policy="enforced"
)
