"""A step in progress, and its span."""

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from opentelemetry import context as otel_context
from opentelemetry import trace
from opentelemetry.context import Context

from agentotel.formats.spans import provenance, steps
from agentotel.formats.spans.span import Attributes
from agentotel.model import attributes as names
from agentotel.model.attribution import Attribution
from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.faults import guard
from agentotel.model.jsontext import well_formed
from agentotel.model.known_tools import UNKNOWN_TOOL, ToolNames
from agentotel.model.messages import Message
from agentotel.model.prices import cost_of
from agentotel.model.requests import may_ask_for
from agentotel.model.step import RETURNED_ERROR, Step, StepKind
from agentotel.sdk.content import export
from agentotel.sdk.content import private_tools as privacy
from agentotel.sdk.declared import pauses, private_tools
from agentotel.sdk.tracing.publisher import encodable
from agentotel.sdk.tracing.run import LiveRun
from agentotel.sdk.tracing.run_facts import NO_FACTS
from agentotel.sdk.tracing.services import Services
from agentotel.text.tool_results import is_failure

FACTS_KEY = otel_context.create_key("agentotel.facts")
FACTS_ARGUMENT = "agentotel facts"
"""The keyword that carries a run's facts from a generator's call to its first read."""
_STEP_KEY = otel_context.create_key("agentotel.step")
_MAX_NAME = 256
_MAX_ERROR_TEXT = 16 * 1024
# Steps whose own code, not the agent, decides which tools they call.
_CODE = (StepKind.TOOL, StepKind.RETRIEVAL, StepKind.POLICY_CHECK)
# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_MODEL = StepKind.MODEL
_TOOL = StepKind.TOOL
_tool_names = ToolNames()


def enclosing(context: Context | None = None) -> "LiveStep | None":
    """The innermost step of a run that is still open."""
    if context is None:
        context = otel_context.get_current()
    live: Any = context.get(_STEP_KEY)
    return live if live and live.run.is_open else None


def current_chain() -> "Iterator[LiveStep]":
    """The current step, then each one around it."""
    live: Any = otel_context.get_value(_STEP_KEY)
    while live:
        yield live
        live = live._parent


@lru_cache(1024)
def _opening(
    kind: StepKind, name: str, operation: str | None
) -> tuple[str, trace.SpanKind, Attributes]:
    step = Step(kind, name, operation=operation)
    span_kind = trace.SpanKind.CLIENT if steps.is_client(step) else trace.SpanKind.INTERNAL
    return steps.span_name(step), span_kind, steps.identity(step)


class LiveStep:
    """A step in progress. Fill in `step` as things happen, then call `end()`."""

    __slots__ = (
        "_around",
        "_capture",
        "_label",
        "_parent",
        "_replies",
        "_span",
        "admitted",
        "after_end",
        "chats",
        "ended",
        "rewrite_chat",
        "run",
        "step",
    )

    def __init__(
        self, runtime: Services, step: Step, context: Context, capture: bool | None = None
    ) -> None:
        parent = enclosing(context)
        self._parent: LiveStep | None = parent
        self.step = step
        self._replies: list[Message] | None = None
        self.ended = self.admitted = False
        self.after_end: Callable[[], None] | None = None
        self.rewrite_chat: Callable[[Step], None] | None = None
        """Is given each model call directly under this step, as that call ends."""
        self.chats = 0
        """How many model calls have begun under this step, at any depth."""
        # What a private step does is private too.
        private = capture is None and parent is not None and parent._capture is False
        self._capture: bool | None = False if private else capture
        if parent:
            self.run: LiveRun = parent.run
            step.agent = step.agent or parent.step.agent
            if step.kind is _TOOL and parent.step.kind in _CODE and not self._is_asked():
                step.internal = True
            elif step.kind is _MODEL and step.is_chat:
                parent._count_chat()
        else:
            facts: Any = context.get(FACTS_KEY, NO_FACTS)
            self.run = LiveRun(runtime, step, facts)
        self.run.private |= capture is False
        if step.kind is _TOOL:
            self._check_tool_name()
            if capture is False:
                privacy.note_private_call(step, self._tools_around())
        step.name = well_formed(step.name[:_MAX_NAME])
        self._label = UNKNOWN_TOOL if step.unlisted else step.name
        if step.kind is _AGENT:
            step.agent = step.name
        outer = trace.get_current_span(context).get_span_context()
        if parent and not outer.is_valid:
            # An older no-op tracer hides our span behind an invalid one.
            context = trace.set_span_in_context(parent._span, context)
            outer = parent._span.get_span_context()
        own = self._start_span(context, outer)
        step.run_id = self.run.root.span_id
        step.checked = self.run.checked or None
        if self.run.facts is not NO_FACTS:
            self.run.facts.stamp(step)
        self._around = trace.set_span_in_context(self._span, context)
        self.run.begin(step, own)

    def _count_chat(self) -> None:
        live: LiveStep | None = self
        while live:
            live.chats += 1
            live = live._parent

    def _check_tool_name(self) -> None:
        """A dispatcher names its step as the model did, and a decorator as the function is."""
        step = self.step
        if step.spec and step.spec.parameters:
            return
        if step.name in self.run.invented_tools:
            step.unlisted = True
        elif self._parent is None and _tool_names.is_invented(step.name):
            step.unlisted = True  # Its request is in a run that this step could not join.
        elif step.unlisted and _tool_names.is_real(step.name):
            step.unlisted = None

    def _tools_around(self) -> Iterator[Step]:
        outer = self._parent
        while outer and outer.step.kind is StepKind.TOOL and outer._capture is None:
            yield outer.step
            outer = outer._parent

    def _settle_privacy(self) -> None:
        """Only as a step ends is it known whether its name is real and its content private."""
        step = self.step
        if step.tools:
            _tool_names.note_model_call(step)
        if self._label is UNKNOWN_TOOL and not step.unlisted:
            self._label = step.name
            name, _, identity = _opening(step.kind, step.name, step.operation)
            self._span.update_name(name)
            self._span.set_attributes(identity)
        if not private_tools:
            return
        if step.is_chat:
            self.run.private |= privacy.asks_for_private(step)
        elif self._capture is None and privacy.ends_as_private(step):
            self._capture = False
            self.run.private = True

    def _code_around(self) -> "Iterator[LiveStep]":
        """The code steps around this one, up to the nearest call that a model chose."""
        live = self._parent
        while live:
            if live.step.kind in _CODE:
                yield live
                if live.step.kind is StepKind.TOOL and not live.step.internal:
                    return
            live = live._parent

    def _is_asked(self) -> bool:
        """Whether a model inside a tool chose this call, as in a sub-agent written by hand."""
        name = self.step.name
        for outer in self._code_around():
            if any(may_ask_for(reply, name) for reply in reversed(outer._replies or ())):
                return True
        return False

    def _share_reply(self, reply: Message) -> None:
        for outer in self._code_around():
            if outer._replies is None:
                outer._replies = []
            outer._replies.append(reply)

    @property
    def context(self) -> Context:
        """Attach this to put other spans under the step."""
        # Kept here it would be a cycle, and hold the step's content until a garbage collection.
        return Context({**self._around, _STEP_KEY: self})

    @context.setter
    def context(self, context: Context) -> None:
        self._around = context

    def _start_span(self, context: Context, outer: trace.SpanContext) -> trace.SpanContext:
        step = self.step
        step.start = step.start or self.run.runtime.clock()
        hide_name = self._label is UNKNOWN_TOOL and not self._is_captured()
        shown = self._label if hide_name else step.name
        name, kind, identity = _opening(step.kind, shown, step.operation)
        if step.served:
            kind = trace.SpanKind.SERVER
        self._span = self.run.tracer.start_span(
            name, context, kind, identity.copy(), start_time=step.start
        )
        own = self._span.get_span_context()
        if not own.is_valid or own.span_id == outer.span_id:
            # A no-op provider makes no ids, and the rules still need them.
            ids = self.run.runtime.ids
            trace_id = outer.trace_id or ids.generate_trace_id()
            own = trace.SpanContext(trace_id, ids.generate_span_id(), False, outer.trace_flags)
            self._span = trace.NonRecordingSpan(own)
        step.trace_id = own.trace_id.to_bytes(16).hex()
        step.span_id = own.span_id.to_bytes(8).hex()
        step.parent_id = outer.span_id.to_bytes(8).hex() if outer.is_valid else None
        return own

    def as_parent(self) -> Context:
        """Only the entries that make this step current, without the baggage of its own caller."""
        return trace.set_span_in_context(self._span, Context({_STEP_KEY: self}))

    def end(self, error: BaseException | None = None) -> None:
        """Never raises, and only the first call counts."""
        if self.ended:
            return
        self.ended = True
        step, run = self.step, self.run
        step.end = step.end or max(run.runtime.clock(), step.start)
        if step.kind is _MODEL and step.cost is None:
            with guard:
                step.cost = cost_of(step)
        if self._parent and self._parent.rewrite_chat and step.is_chat:
            with guard:
                self._parent.rewrite_chat(step)
        sources: list[Attribution] = []
        try:
            if error is not None:
                describe_failure(error, step)
            # A tool's result stays in the process, so only its span can show that the call failed.
            has_returned = step.kind is _TOOL and not (step.error or step.interruption)
            if has_returned and step.output and is_failure(step.output):
                step.error = RETURNED_ERROR
            self._settle_privacy()
            if run.facts is not NO_FACTS:
                run.facts.stamp(step)
            if step.reply:
                self._share_reply(step.reply)
            sources = run.end(step, self._span, self._capture is not False)
        except Exception as fault:
            guard.handle(fault)
        try:
            self._write(sources)
        except Exception as fault:
            guard.handle(fault)
        try:
            self._span.end(step.end)
            if instruments := run.runtime.providers.instruments:
                instruments.record_step(step, self._label, self._around)
        except Exception as fault:
            guard.handle(fault)
        # The run outlives the step, and every model call repeats the history.
        step.input_messages = None
        after_end = self.after_end
        self.after_end = None
        try:
            if after_end:
                after_end()
            if run.closed or step is run.root:
                run.runtime.providers.run_ended(run.runtime.settings.serverless)
        except Exception as fault:
            guard.handle(fault)

    def _is_captured(self) -> bool:
        return self.run.runtime.settings.capture_content if self._capture is None else self._capture

    def _write(self, sources: list[Attribution]) -> None:
        step, runtime = self.step, self.run.runtime
        capture = self._is_captured()
        recording = self._span.is_recording()
        captured: Attributes = {}
        if (capture and recording) or (runtime.recorder and self._capture is not False):
            try:
                earlier = self.run.histories(step, capture and recording)
                captured = export.exportable(step, runtime.settings.redact, private_tools, earlier)
            except Exception as fault:  # A redaction hook that fails lets no content out.
                guard.handle(fault)
            if self.run.private:
                captured.pop(names.ERROR_TEXT, None)
        if recording:
            exported = encodable(steps.structure(step))
            if capture:
                exported |= captured
            if not runtime.settings.capture_content:
                exported.pop(names.RUN_TRUSTED, None)  # It is the run's, not this step's.
            if capture:
                exported |= steps.content_length(exported)
            self._span.set_attributes(exported)
            if step.error:
                text = exported.get(names.ERROR_TEXT, "")[:1000]
                self._span.set_status(trace.Status(trace.StatusCode.ERROR, text or None))
        if runtime.recorder:
            runtime.recorder(provenance.add_to(steps.to_span(step, captured, {}), sources))


def describe_failure(error: BaseException, step: Step) -> None:
    """Records what an exception means for the step that it ends."""
    # A task group, such as an MCP client's, wraps what we raised to stop the run.
    inner = error
    while isinstance(inner, BaseExceptionGroup) and len(inner.exceptions) == 1:
        inner = inner.exceptions[0]
    error = inner if isinstance(inner, PolicyViolation | RunHalted) else error
    if isinstance(error, tuple(pauses)):
        step.interruption = "paused"
    elif isinstance(error, SystemExit) and not error.code:
        return
    elif not isinstance(error, Exception | SystemExit):
        step.interruption = "cancelled"
    else:
        kind = next(filter(_is_named_in_code, type(error).__mro__))
        step.error = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        step.error_text = ""
        with suppress(Exception):  # Its `__str__` is the application's code.
            step.error_text = well_formed(str(error)[:_MAX_ERROR_TEXT])


def _is_named_in_code(kind: type) -> bool:
    """A class that `type()` made may be named after data. botocore's have the names of its API."""
    module = sys.modules.get(kind.__module__)
    if module is None or kind.__module__ in ("builtins", "botocore.errorfactory"):
        return True
    return "." in kind.__qualname__ or hasattr(module, kind.__name__)
