"""OpenTelemetry tracing for AI agents that says where a run went wrong and why."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from agentotel.version import __version__

if TYPE_CHECKING:
    from agentotel.model.errors import PolicyViolation, RunHalted
    from agentotel.model.finding import Finding, Kind, Severity
    from agentotel.sdk.choices import entity_mapping, tool_shortlist
    from agentotel.sdk.decorators import agent, policy_check, reasoning, retrieval, tool
    from agentotel.sdk.enforcement import approval, phase
    from agentotel.sdk.integrations import uninstrument
    from agentotel.sdk.lifecycle import flush, init, shutdown
    from agentotel.sdk.outputs import Decision
    from agentotel.sdk.records import ModelCall, handoff, model_call, run_attributes, trust
    from agentotel.sdk.scopes import StepHandle, current_step
    from agentotel.sdk.trials import trial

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
    "current_step",
    "entity_mapping",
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
    "sdk.lifecycle",
    "sdk.decorators",
    "sdk.choices",
    "sdk.enforcement",
    "sdk.integrations",
    "sdk.outputs",
    "sdk.records",
    "sdk.scopes",
    "sdk.trials",
)

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name):
        for home in _HOMES if name in __all__ else ():
            if value := getattr(_import_module(f"agentotel.{home}"), name, None):
                return globals().setdefault(name, value)
        raise AttributeError(f"module 'agentotel' has no attribute {name!r}")

    def __dir__():
        return __all__
