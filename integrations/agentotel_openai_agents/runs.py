"""Runs, the agents that take turns in them, and the handoffs between those."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import agentotel
from agentotel.integration import (
    Inside,
    Json,
    LiveStep,
    Patches,
    Step,
    StepKind,
    await_call,
    enclosing,
    guard,
    named_arguments,
    record_input,
    record_output,
    start,
    start_call,
)
from agentotel_openai_agents import saved_states, tools

_LOOP = "agents.run_internal.run_loop"
_runs: dict[LiveStep | None, "_Run"] = {}


def apply(patches: Patches) -> None:
    # `run_sync` calls `run`.
    patches.wrap("agents.run", "AgentRunner.run", _run)
    patches.wrap("agents.run", "AgentRunner.run_streamed", _run_streamed)
    patches.wrap("agents.run", "start_streaming", _stream)
    patches.wrap("agents.run", "run_single_turn", _turn)
    patches.wrap(_LOOP, "run_single_turn_streamed", _turn)
    patches.wrap("agents.run_internal.turn_resolution", "execute_handoffs", _hand_off)


class _Run:
    """The first agent's step spans the run. Each agent that takes over has a step beneath it."""

    def __init__(self, root: LiveStep, agent: Any, caller: LiveStep | None) -> None:
        self.root = self._current = root
        self._agent, self._caller = agent, caller
        _runs[root] = self

    def step_of(self, agent: Any) -> LiveStep:
        if agent is not self._agent:
            if self._current is not self.root:
                self._current.end()
            step = Step(StepKind.AGENT, agent.name)
            self._agent, self._current = agent, start(step, self.root.context) or self.root
        return self._current

    def end(self, result: Any, error: BaseException | None) -> None:
        if _runs.pop(self.root, None) is None:
            return
        step = self.root.step
        with guard:
            if _is_tripwire(error):  # The guardrail did its job, and its own step says so.
                error, step.interruption = None, "cancelled"
            elif error is None:
                self._read(result)
            if self._caller and self._caller.step.kind is StepKind.TOOL:
                self._caller.step.interruption = "paused" if step.interruption == "paused" else None
        if self._current is not self.root:
            self._current.step.interruption = step.interruption
            self._current.end(error)
        self.root.end(error)

    def _read(self, result: Any) -> None:
        step = self.root.step
        if result.interruptions:
            step.interruption = "paused"
            for approval in result.interruptions:
                if approval.agent is self._agent:
                    tools.record_waiting(approval, self._current)
            if self.root.run.policy and result.raw_responses:
                saved_states.pause(self.root, result)
        elif result.final_output is not None:
            record_output(step, result.final_output)
        elif getattr(result, "_cancel_mode", "none") != "none":
            step.interruption = "cancelled"


def _is_tripwire(error: BaseException | None) -> bool:
    from agents import exceptions

    return isinstance(
        error,
        exceptions.InputGuardrailTripwireTriggered
        | exceptions.OutputGuardrailTripwireTriggered
        | exceptions.ToolInputGuardrailTripwireTriggered
        | exceptions.ToolOutputGuardrailTripwireTriggered,
    )


def _begin(args: Any, kwargs: Any) -> _Run | None:
    call, caller = named_arguments("starting_agent input", args, kwargs), enclosing()
    # To resume, the application passes a saved state as the input.
    agent = getattr(call.get("input"), "_current_agent", None) or call.get("starting_agent")
    started = start_call(lambda: _agent_step(agent, call.get("input")))
    if started is None:
        return None
    root = started.live
    with guard, Inside(root):
        if root.step.conversation_id is None and (conversation := _conversation(call)):
            agentotel.run_attributes(conversation_id=conversation)
    with guard:
        if root.run.policy and hasattr(state := call.get("input"), "_original_input"):
            saved_states.resume(root, state)
    return _Run(root, agent, caller)


def _agent_step(agent: Any, request: Any) -> Step:
    step = Step(StepKind.AGENT, str(getattr(agent, "name", "")))
    if isinstance(request, list):  # The model call has the whole history.
        said = (i for i in reversed(request) if isinstance(i, dict) and i.get("role") == "user")
        request = next(said, {}).get("content")
    if isinstance(request, str):
        record_input(step, request)
    return step


def _conversation(call: Json) -> Any:
    config, state = call.get("run_config"), call.get("input")
    return (
        call.get("conversation_id")
        or getattr(state, "_conversation_id", None)
        or _session_id(call.get("session"))
        or (config.get("group_id") if isinstance(config, dict) else getattr(config, "group_id", ""))
        or getattr(getattr(state, "_trace_state", None), "group_id", None)
    )


def _session_id(session: Any) -> Any:
    with suppress(ValueError):  # A session that OpenAI keeps has no id before its first use.
        return getattr(session, "session_id", None)
    return None


async def _run(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    run = _begin(args, kwargs)
    if run is None:
        return await wrapped(*args, **kwargs)
    try:
        with Inside(run.root):
            result = await _unwrapping(wrapped(*args, **kwargs))
    except BaseException as error:
        run.end(None, error)
        raise
    run.end(result, None)
    return result


async def _unwrapping(running: Awaitable[Any]) -> Any:
    """The SDK wraps a tool's exception in its own, but ours are for the caller to catch."""
    try:
        return await running
    except Exception as error:
        if isinstance(error.__cause__, agentotel.PolicyViolation | agentotel.RunHalted):
            raise error.__cause__ from None
        raise


def _run_streamed(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """The run goes on in a task, whether or not the application reads its events."""
    run = _begin(args, kwargs)
    if run is None:
        return wrapped(*args, **kwargs)
    try:
        with Inside(run.root):
            result = wrapped(*args, **kwargs)
    except BaseException as error:
        run.end(None, error)
        raise
    with guard:  # A task that is cancelled before it starts never reaches `_stream`.
        result.run_loop_task.add_done_callback(lambda _: run.end(None, asyncio.CancelledError()))
    return result


async def _stream(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    run, result = _runs.get(enclosing()), kwargs.get("streamed_result")
    error: BaseException | None = None
    try:
        return await _unwrapping(wrapped(*args, **kwargs))
    except BaseException as raised:
        error = raised
        raise
    finally:
        if run:
            with guard:
                error = _deferred_error(result) or error
            run.end(result, error)
        error = None  # Its traceback holds this frame.


def _deferred_error(result: Any) -> BaseException | None:
    """What the stream raises to its reader, while its loop merely stops or is cancelled."""
    from agents import MaxTurnsExceeded

    limit = result.max_turns
    if limit is not None and result.current_turn > limit and not result._max_turns_handled:
        return MaxTurnsExceeded(f"Max turns ({limit}) exceeded")
    error: BaseException | None = result._stored_exception
    return error


async def _turn(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    live = None
    with guard:
        if run := _runs.get(enclosing()):
            bindings = named_arguments("streamed_result bindings", args, kwargs)["bindings"]
            live = run.step_of(bindings.public_agent)
    with Inside(live):
        return await wrapped(*args, **kwargs)


async def _hand_off(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    def describe() -> Step:
        chosen = kwargs["run_handoffs"][0]  # The SDK ignores any others.
        # It has no input: the next agent gets the conversation, and not a brief.
        step = Step(StepKind.HANDOFF, chosen.handoff.agent_name, transfer_mode="pass_control")
        step.call_id = chosen.tool_call.call_id
        return step

    def read(step: Step, result: Any) -> None:
        if not hasattr(result.next_step, "new_agent"):  # The SDK has told the model of an error.
            step.error = "handoff_error"

    return await await_call(start_call(describe, read), wrapped, args, kwargs)
