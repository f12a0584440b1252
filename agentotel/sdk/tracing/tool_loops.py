"""Makes one run of a hand-written tool loop, whose model calls have no agent around them."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import ClassVar, cast

from opentelemetry import trace
from opentelemetry.context import Context

from agentotel.model.errors import BLOCKED
from agentotel.model.faults import guard
from agentotel.model.messages import Message, reply_key
from agentotel.model.requests import names_of
from agentotel.model.step import Step, StepKind
from agentotel.sdk.tracing import callers, placing
from agentotel.sdk.tracing.placing import Loop
from agentotel.sdk.tracing.run_facts import NO_FACTS, RunFacts
from agentotel.sdk.tracing.services import Services
from agentotel.sdk.tracing.step import FACTS_KEY, LiveStep
from agentotel.text.tool_names import ends_the_work, is_final_answer

ROOT_NAME = "tool_loop"
IDLE_SECONDS = 600.0
ANSWERED_SECONDS = 2.0
"""An application that rejects an answer given through a tool asks the model again at once."""
_MAX_WAITING = 10_000


class ToolLoops:
    """The tool loops that wait for their next step."""

    before_exit: ClassVar[list[Callable[[], None]]] = []
    """These end model calls that are still open, whose loops can then close."""
    stream_readers: ClassVar[list[Callable[[LiveStep], None]]] = []
    """These put what has arrived of a streamed reply on its step."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self.forget_all()

    def forget_all(self) -> None:
        self._lock = threading.RLock()
        self._waiting: dict[Loop, float] = {}
        self._answered: dict[Loop, float] = {}
        """Those of the waiting loops whose last reply gave the answer through a tool."""
        self._by_key: dict[Hashable, dict[Loop, None]] = {}
        self._sweeper: threading.Timer | None = None

    def start_chat(self, step: Step, context: Context) -> LiveStep:
        outer_trace = trace.get_current_span(context).get_span_context().trace_id
        loop = self._claim(step, _facts(context)) if self._waiting else None
        if loop and loop.outer_trace != outer_trace:
            # The application carries on in another trace, and we must not move its spans.
            self._end(loop, "paused")
            loop = None
        if loop is None:
            if not _may_have_tools(step) and not _answers_tools(step):
                return LiveStep(self._services, step, context)
            root = LiveStep(self._services, Step(StepKind.AGENT, ROOT_NAME), context)
            loop = Loop(root, outer_trace, _request(step), callers.own())
        with self._lock:
            loop.caller.loops.pop(loop, None)
            loop.caller = callers.own()
            loop.caller.loops[loop] = None
        chat = loop.open_chat = self._join(loop, step, context)
        return chat

    def start_call(self, step: Step, context: Context, capture: bool | None) -> LiveStep:
        """A decorated tool joins the loop that asked for it, and a check the one that it guards."""
        caller = callers.inherited()
        if not self._waiting and not (caller and caller.loops):
            return LiveStep(self._services, step, context, capture)
        policy = self._services.settings.policy
        enforcing = bool(policy and policy.is_enforced)
        facts = _facts(context)
        in_doubt = False
        with self._lock:
            if step.kind is StepKind.TOOL:
                asking = [*self._by_key.get((StepKind.TOOL, step.name), ()), *self._streaming(step)]
                loop, in_doubt = placing.place_call(step, facts, asking, enforcing)
            elif step.kind is StepKind.POLICY_CHECK or step.phase:
                loop = placing.place_check(step, facts, enforcing)
            else:
                loop = None
            if loop:
                return self._join(loop, step, context, capture)
        live = LiveStep(self._services, step, context, capture)
        if in_doubt:
            live.run.lose_past()
        return live

    def _streaming(self, call: Step) -> list[Loop]:
        """Applications run a tool as soon as a stream has spelled it out, and leave it open."""
        caller = callers.inherited()
        if caller is None or not caller.loops:
            return []
        loop = next(reversed(caller.loops))
        if loop.open_chat is None:
            return []
        if not any(call.name in names_of(spec.name) for spec in loop.open_chat.step.tools or ()):
            return []
        if caller.is_running_here:
            for read_so_far in self.stream_readers:
                read_so_far(loop.open_chat)
            loop.expect(loop.open_chat.step)
        return [loop]

    def _join(
        self, loop: Loop, step: Step, context: Context, capture: bool | None = None
    ) -> LiveStep:
        live = LiveStep(
            self._services, step, Context({**context, **loop.root.as_parent()}), capture
        )
        history = step.input_messages or []  # The step lets go of it as it ends.
        live.after_end = lambda: self._step_ended(loop, step, history)
        return live

    def _step_ended(self, loop: Loop, step: Step, history: list[Message]) -> None:
        loop.steps += 1
        loop.last_end = max(loop.last_end, step.end)
        if not step.is_chat:
            return
        loop.open_chat = None
        if step.reply and step.reply.tool_calls and not step.error:
            names = {call.name for call in step.reply.tool_calls}
            bare = {known_as for name in names for known_as in names_of(name)}
            loop.expect(step)
            loop.keys = [reply_key(step.reply), *((StepKind.TOOL, name) for name in bare)]
            loop.keys += [(StepKind.MODEL, step.response_id)] if step.response_id else []
            loop.keys += [("call", call.id) for call in step.reply.tool_calls]
            loop.history = hash(tuple(history))
            loop.unfinished = not any(map(ends_the_work, names))
            self._wait(loop, has_answered=all(map(is_final_answer, names)))
        elif step.error and loop.keys:
            loop.unfinished &= step.error not in BLOCKED  # What we halted was not abandoned.
            self._wait(loop)  # for a retry
        else:
            self._end(loop, step.interruption)

    def _wait(self, loop: Loop, has_answered: bool = False) -> None:
        with self._lock:
            self._waiting[loop] = time.monotonic()
            if has_answered:
                if self._sweeper and not self._answered:
                    self._sweeper.cancel()  # It is set for a later time.
                    self._sweeper = None
                self._answered[loop] = self._waiting[loop]
            for key in loop.keys:
                self._by_key.setdefault(key, {})[loop] = None
            oldest = next(iter(self._waiting)) if len(self._waiting) > _MAX_WAITING else None
            if oldest:
                self._stop_waiting(oldest)
            self._schedule_sweep()
        if oldest:
            oldest.root.run.stop_checking()
            self._end(oldest, None)

    def _stop_waiting(self, loop: Loop) -> None:
        del self._waiting[loop]
        self._answered.pop(loop, None)
        for key in set(loop.keys):
            del self._by_key[key][loop]
            if not self._by_key[key]:
                del self._by_key[key]

    def _claim(self, step: Step, facts: RunFacts) -> Loop | None:
        messages = step.input_messages or []
        replies = (i for i in reversed(range(len(messages))) if messages[i].role == "assistant")
        reply = next(replies, None)
        keys: list[Hashable] = [(StepKind.MODEL, step.previous_response_id)]
        if reply is not None:
            keys.append(reply_key(messages[reply]))
        if _answers_tools(step):
            # The reply is kept by the provider, or was split so that each result follows its call.
            keys.append(("call", messages[-1].call_id))
        with self._lock:
            waiting = list(next((self._by_key[key] for key in keys if key in self._by_key), ()))
            loop = placing.place_chat(waiting, facts, messages[:reply], _request(step))
            if loop:
                self._stop_waiting(loop)
            return loop

    def _end(
        self, loop: Loop, interruption: str | None, error: BaseException | None = None
    ) -> None:
        with self._lock:
            loop.caller.loops.pop(loop, None)
            loop.requests = []  # They point back at the loop, and would keep its content alive.
        loop.root.step.end = loop.last_end
        loop.root.step.interruption = interruption
        loop.root.end(error)

    def _schedule_sweep(self) -> None:
        if self._sweeper is None and self._waiting:
            due = next(iter(self._waiting.values())) + IDLE_SECONDS
            if self._answered:
                due = min(due, next(iter(self._answered.values())) + ANSWERED_SECONDS)
            self._sweeper = threading.Timer(due - time.monotonic(), self._sweep)
            self._sweeper.daemon = True
            self._sweeper.start()

    def _sweep(self) -> None:
        with guard:
            self.close_answered(ANSWERED_SECONDS)
            self.close_idle(IDLE_SECONDS)
        with self._lock:
            if self._sweeper is threading.current_thread():
                self._sweeper = None
            self._schedule_sweep()

    def close_answered(self, seconds: float) -> None:
        with self._lock:
            now = time.monotonic()
            due = [loop for loop, since in self._answered.copy().items() if now - since >= seconds]
            for loop in due:
                self._stop_waiting(loop)
        for loop in due:
            self._end(loop, None)

    def close_idle(self, seconds: float, crash: BaseException | None = None) -> None:
        """No `seconds` means that the SDK is stopping, and `crash` is the exception behind it."""
        if not seconds:
            for end_open_calls in self.before_exit:
                end_open_calls()
        with self._lock:
            now = time.monotonic()
            # A copy, since the garbage collector may end a dropped stream in this thread.
            idle = [loop for loop, since in self._waiting.copy().items() if now - since >= seconds]
            for loop in idle:
                self._stop_waiting(loop)
            caller = callers.inherited()
            latest = next(reversed(caller.loops), None) if caller else None
        for loop in idle:
            if crash and loop is latest:
                self._end(loop, None, crash)
            else:
                # One call that is never answered is how structured output is often asked for.
                self._end(loop, "idle" if loop.unfinished and loop.steps > 1 else None)


def _facts(context: Context) -> RunFacts:
    return cast(RunFacts, context.get(FACTS_KEY, NO_FACTS))


def _may_have_tools(step: Step) -> bool:
    """A stored prompt has tools that the request does not list."""
    return bool(step.remote_history if step.tools is None else step.tools)


def _answers_tools(step: Step) -> bool:
    return bool(step.input_messages and step.input_messages[-1].role == "tool")


def _request(step: Step) -> str | None:
    return next((m.text for m in reversed(step.input_messages or ()) if m.role == "user"), None)
