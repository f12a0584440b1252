"""Traces Strands Agents by wrapping what it executes. Its own tracing plays no part."""

from agentotel.integration import Integration, Patches, trace_async_generator


def _apply(patches: Patches) -> None:
    from agentotel_strands import agents, models, tools

    for module, name, begin in (
        ("agent.agent", "Agent.stream_async", agents.begin_agent),
        ("multiagent.graph", "Graph.stream_async", agents.begin_team),
        ("multiagent.swarm", "Swarm.stream_async", agents.begin_team),
        ("models._model_proxy", "ModelProxy.stream", models.begin),
    ):
        trace_async_generator(patches, f"strands.{module}", name, begin)
    patches.wrap("strands.agent.agent", "Agent._run_loop", agents.run_loop)
    patches.wrap("strands.tools.executors._executor", "_run_tool", tools.run)


integration = Integration(
    "strands",
    "strands-agents",
    "1.72",
    "2",
    _apply,
    traces="agents, graphs, swarms, model calls and tools",
    policy="enforced",
    private_functions=(
        "strands.agent.agent:_run_loop",
        "strands.models._model_proxy:stream",
        "strands.tools.executors._executor:_run_tool",
    ),
)
