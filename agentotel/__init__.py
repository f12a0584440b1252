"""OpenTelemetry tracing for AI agents that says where a run went wrong and why."""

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
from agentotel.version import __version__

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
