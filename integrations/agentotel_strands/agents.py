"""Agents, and the graphs and swarms that they work in."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from agentotel.integration import (
    Call,
    Step,
    StepKind,
    bedrock_messages,
    guard,
    record_input,
    record_output,
    reraise_denial,
    set_conversation,
    start,
)


async def run_loop(wrapped: Any, _: Any, args: Any, kwargs: Any) -> AsyncIterator[Any]:
    """Strands wraps an exception of its event loop in its own, but ours are for the caller."""
    try:
        async with aclosing(wrapped(*args, **kwargs)) as events:
            async for event in events:
                yield event
    except Exception as error:
        reraise_denial(error.__cause__)
        raise


def begin_agent(agent: Any, /, prompt: Any = None, **_: Any) -> Call | None:
    # Without a session manager, the agent's own session id is random.
    session = agent._metadata.session_id or agent.trace_attributes.get("session.id")
    call = _begin(agent.name, prompt)
    if call:
        set_conversation(call.live, session)
        with guard:
            if call.live.run.policy and agent._interrupt_state.activated:
                saved = [read for one in agent.messages for read in bedrock_messages.read(one)]
                call.live.run.resume(call.step, saved)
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
