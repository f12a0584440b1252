"""Traces Google's Agent Development Kit by wrapping what it executes."""

from agentotel.integration import Integration, Patches, trace_async_generator

_FLOWS = "google.adk.flows.llm_flows"


def _apply(patches: Patches) -> None:
    from agentotel_google_adk import agents, models, tools

    trace_async_generator(patches, "google.adk.runners", "Runner.run_async", agents.begin_run)
    trace_async_generator(
        patches, "google.adk.agents.base_agent", "BaseAgent.run_async", agents.begin_agent
    )
    patches.wrap(f"{_FLOWS}.base_llm_flow", "BaseLlmFlow._run_and_handle_error", models.call)
    patches.wrap(f"{_FLOWS}.tools._caller", "_call_tool_async", tools.run)


# ADK imports its parts lazily, and every agent needs a runner.
integration = Integration(
    "google.adk.runners",
    "google-adk",
    "2.17",
    "3",
    _apply,
    traces="agents, model calls, tools and transfers",
    policy="enforced",
    private_functions=(
        f"{_FLOWS}.base_llm_flow:_run_and_handle_error",
        f"{_FLOWS}.tools._caller:_call_tool_async",
    ),
)
