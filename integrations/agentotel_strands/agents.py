"""Agents, and the graphs and swarms that they work in."""

from typing import Any

from agentotel.integration import (
    Call,
    Step,
    StepKind,
    record_input,
    record_output,
    set_conversation,
    start,
)


def begin_agent(agent: Any, /, prompt: Any = None, **_: Any) -> Call | None:
    call = _begin(agent.name, prompt)
    if call:
        # Without a session manager, the agent's own session id is random.
        session = agent._metadata.session_id or agent.trace_attributes.get("session.id")
        set_conversation(call.live, session)
    return call


def begin_team(team: Any, /, task: Any, *_: Any, **__: Any) -> Call | None:
    return _begin(team.id, task)


def _begin(name: str, request: Any) -> Call | None:
    step = Step(StepKind.AGENT, name)
    if isinstance(request, str):
        record_input(step, request)
    live = start(step)
    return _Invocation(live) if live else None


class _Invocation(Call):
    """An invocation, which ends at its result since its reader may stop there."""

    def yielded(self, event: Any) -> None:
        from strands.agent import AgentResult

        result = event.get("result")
        if result is None:
            return
        if result.interrupts:
            self.step.interruption = "paused"
        elif isinstance(result, AgentResult):
            if result.stop_reason == "cancelled":
                self.step.interruption = "cancelled"
            else:
                record_output(self.step, str(result).strip())
        self.live.end()
