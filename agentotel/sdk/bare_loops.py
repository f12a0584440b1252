"""Makes one run of a hand-written tool loop, whose model calls have no agent around them."""

import os
import re
import threading
import time
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from dataclasses import dataclass, field

from opentelemetry import trace
from opentelemetry.context import Context

from agentotel.analysis.effects import ends_the_work
from agentotel.model.errors import BLOCKED
from agentotel.model.messages import Message, reply_key
from agentotel.model.step import Step, StepKind
from agentotel.sdk.guard import guard
from agentotel.sdk.live_step import LiveStep
from agentotel.sdk.runtime import Runtime

ROOT_NAME = "tool_loop"
IDLE_SECONDS = 600.0
_MAX_WAITING = 10_000


@dataclass(eq=False)
class _Loop:
    root: LiveStep
    outer_trace: int
    request: str | None
    history: int = 0
    """A hash of the messages that led to its latest reply."""
    keys: list[Hashable] = field(default_factory=list)
    """What the next step of this loop will be recognised by."""
    steps: int = 0
    last_end: int = 0
    unfinished: bool = False


_latest: ContextVar[_Loop | None] = ContextVar("agentotel.loop", default=None)


class BareLoops:
    def __init__(self) -> None:
        self.before_exit: list[Callable[[], None]] = []
        """These end model calls that are still open, whose loops can then close."""
        self._forget_all()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_all)

    def _forget_all(self) -> None:
        self._lock = threading.RLock()
        self._waiting: dict[_Loop, float] = {}
        self._by_key: dict[Hashable, dict[_Loop, None]] = {}
        self._sweeper: threading.Timer | None = None

    def start_chat(self, runtime: Runtime, step: Step, context: Context) -> LiveStep:
        outer_trace = trace.get_current_span(context).get_span_context().trace_id
        loop = self._claim(step) if self._waiting else None
        if loop and loop.outer_trace != outer_trace:
            # The application carries on in another trace, and we must not move its spans.
            self._end(loop, "paused")
            loop = None
        if loop is None:
            if not step.tools and not _answers_tools(step):
                return LiveStep(runtime, step, context)
            root = LiveStep(runtime, Step(StepKind.AGENT, ROOT_NAME), context)
            loop = _Loop(root, outer_trace, _request(step))
        _latest.set(loop)
        return self._join(loop, runtime, step, context)

    def start_call(
        self, runtime: Runtime, step: Step, context: Context, capture: bool | None
    ) -> LiveStep:
        """A decorated tool joins the loop that asked for it, and a check the one that it guards."""
        if not self._waiting:
            return LiveStep(runtime, step, context, capture)
        latest = _latest.get()
        with self._lock:
            if step.kind is StepKind.TOOL:
                asking = self._by_key.get((StepKind.TOOL, step.name), {})
                # A worker thread has no latest loop, so only an unambiguous one will do.
                only = next(iter(asking)) if len(asking) == 1 and latest is None else None
                loop = latest if latest in asking else only
            else:
                loop = latest if step.kind is StepKind.POLICY_CHECK or step.phase else None
            if loop and loop in self._waiting:
                return self._join(loop, runtime, step, context, capture)
        return LiveStep(runtime, step, context, capture)

    def _join(
        self,
        loop: _Loop,
        runtime: Runtime,
        step: Step,
        context: Context,
        capture: bool | None = None,
    ) -> LiveStep:
        live = LiveStep(runtime, step, Context({**context, **loop.root.as_parent()}), capture)
        history = step.input_messages or []  # The step lets go of it as it ends.
        live.after_end = lambda: self._step_ended(loop, step, history)
        return live

    def _step_ended(self, loop: _Loop, step: Step, history: list[Message]) -> None:
        loop.steps, loop.last_end = loop.steps + 1, max(loop.last_end, step.end)
        if not step.is_chat:
            return
        if step.reply and step.reply.tool_calls and not step.error:
            names = {call.name for call in step.reply.tool_calls}
            # Applications put the server's name before an MCP tool's: `shop__get_order`.
            bare = names | {re.split(r"__|[./:]", name)[-1] for name in names}
            loop.keys = [reply_key(step.reply), *((StepKind.TOOL, name) for name in bare)]
            loop.keys += [(StepKind.MODEL, step.response_id)] if step.response_id else []
            loop.keys += [("call", call.id) for call in step.reply.tool_calls]
            loop.history = hash(tuple(history))
            loop.unfinished = not any(map(ends_the_work, names))
            self._wait(loop)
        elif step.error and loop.keys:
            loop.unfinished &= step.error not in BLOCKED  # What we halted was not abandoned.
            self._wait(loop)  # for a retry
        else:
            self._end(loop, step.interruption)

    def _wait(self, loop: _Loop) -> None:
        with self._lock:
            self._waiting[loop] = time.monotonic()
            for key in loop.keys:
                self._by_key.setdefault(key, {})[loop] = None
            oldest = next(iter(self._waiting)) if len(self._waiting) > _MAX_WAITING else None
            if oldest:
                self._stop_waiting(oldest)
            self._schedule_sweep()
        if oldest:
            oldest.root.run.stop_checking()
            self._end(oldest, None)

    def _stop_waiting(self, loop: _Loop) -> None:
        del self._waiting[loop]
        for key in set(loop.keys):
            del self._by_key[key][loop]
            if not self._by_key[key]:
                del self._by_key[key]

    def _claim(self, step: Step) -> _Loop | None:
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
            if not waiting:
                return None
            # Call ids repeat, so several loops may be waiting on the same reply.
            loop = _likeliest(waiting, step, messages[:reply]) if waiting[1:] else waiting[0]
            self._stop_waiting(loop)
            return loop

    def _end(
        self, loop: _Loop, interruption: str | None, error: BaseException | None = None
    ) -> None:
        loop.root.step.end, loop.root.step.interruption = loop.last_end, interruption
        loop.root.end(error)

    def _schedule_sweep(self) -> None:
        if self._sweeper is None and self._waiting:
            due = next(iter(self._waiting.values())) + IDLE_SECONDS - time.monotonic()
            self._sweeper = threading.Timer(due, self._sweep)
            self._sweeper.daemon = True
            self._sweeper.start()

    def _sweep(self) -> None:
        with guard:
            self.close_idle(IDLE_SECONDS)
        with self._lock:
            self._sweeper = None
            self._schedule_sweep()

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
        for loop in idle:
            if crash and loop is _latest.get():
                self._end(loop, None, crash)
            else:
                # One call that is never answered is how structured output is often asked for.
                self._end(loop, "idle" if loop.unfinished and loop.steps > 1 else None)


def _likeliest(waiting: list[_Loop], step: Step, earlier: list[Message]) -> _Loop:
    history, request, latest = hash(tuple(earlier)), _request(step), _latest.get()
    return max(waiting, key=lambda it: (it.history == history, it.request == request, it is latest))


def _answers_tools(step: Step) -> bool:
    return bool(step.input_messages and step.input_messages[-1].role == "tool")


def _request(step: Step) -> str | None:
    return next((m.text for m in reversed(step.input_messages or ()) if m.role == "user"), None)


loops = BareLoops()
