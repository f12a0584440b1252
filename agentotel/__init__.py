"""OpenTelemetry tracing for AI agents that says where a run went wrong and why."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from agentotel.version import __version__

if TYPE_CHECKING:
    from agentotel.model.errors import PolicyViolation, RunHalted
    from agentotel.model.finding import Finding, Kind, Severity
    from agentotel.sdk.api.decorators import agent, policy_check, reasoning, retrieval, tool
    from agentotel.sdk.api.feedback import current_run, feedback
    from agentotel.sdk.api.lifecycle import flush, init, shutdown
    from agentotel.sdk.api.records import (
        ModelCall,
        entity_mapping,
        handoff,
        model_call,
        run_attributes,
        tool_shortlist,
        trust,
    )
    from agentotel.sdk.api.scopes import StepHandle, current_step
    from agentotel.sdk.api.trials import trial
    from agentotel.sdk.content.capture import Decision
    from agentotel.sdk.patching import uninstrument
    from agentotel.sdk.tracing.enforcement import approval, phase

__all__ = [
    "Decision",
    "Finding",
    "Kind",
    "ModelCall",
    "PolicyViolation",
    "RunHalted",
    "Severity",
    "StepHandle",
    "__version__",
    "agent",
    "approval",
    "current_run",
    "current_step",
    "entity_mapping",
    "feedback",
    "flush",
    "handoff",
    "init",
    "model_call",
    "phase",
    "policy_check",
    "reasoning",
    "retrieval",
    "run_attributes",
    "shutdown",
    "tool",
    "tool_shortlist",
    "trial",
    "trust",
    "uninstrument",
]

# The commands are in this package too, so a name is imported only when it is first used.
_HOMES = (
    "model.errors",
    "model.finding",
    "sdk.api.lifecycle",
    "sdk.api.decorators",
    "sdk.tracing.enforcement",
    "sdk.patching",
    "sdk.content.capture",
    "sdk.api.records",
    "sdk.api.scopes",
    "sdk.api.trials",
    "sdk.api.feedback",
)

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name):
        if name in __all__:
            for home in _HOMES:
                if value := getattr(_import_module(f"agentotel.{home}"), name, None):
                    return globals().setdefault(name, value)
        raise AttributeError(f"module 'agentotel' has no attribute {name!r}")

    def __dir__():
        return __all__
