"""Traces Pydantic AI by adding a capability to each run. Its own tracing plays no part."""

from typing import Any

from agentotel.integration import Integration, Patches, is_on, pauses


def _apply(patches: Patches) -> None:
    from pydantic_ai import ApprovalRequired, CallDeferred

    from agentotel_pydantic_ai.capability import Tracing

    def add_capability(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
        if is_on():
            kwargs["capabilities"] = [*(kwargs.get("capabilities") or ()), Tracing()]
        return wrapped(*args, **kwargs)

    pauses.extend({ApprovalRequired, CallDeferred}.difference(pauses))
    # Every way of running an agent goes through `iter`.
    patches.wrap("pydantic_ai.agent", "Agent.iter", add_capability)


integration = Integration(
    "pydantic_ai",
    "pydantic-ai-slim",
    "2.0",
    "3",
    _apply,
    traces="agents, model calls and tools",
    policy="enforced",
)
