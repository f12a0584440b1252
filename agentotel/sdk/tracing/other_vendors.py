"""Checks the spans that other instrumentations write to the application's TracerProvider.

Inside a run of ours they become its steps. Otherwise each trace is assembled as the collector
would, and its spans are marked as checked so that a collector leaves the rules to us.
"""

import re
import threading
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakSet

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor
from opentelemetry.sdk.trace import Span as OpenSpan

from agentotel.formats import dialects
from agentotel.formats.dialects import adk
from agentotel.formats.spans import steps
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.faults import guard
from agentotel.model.finding import Finding
from agentotel.model.run import Record, Run
from agentotel.model.step import Step, StepKind
from agentotel.runs.assembly import Assembly
from agentotel.runs.duplicates import Traced, is_same_call, is_traced_alongside
from agentotel.runs.sizes import SizedDict
from agentotel.sdk import runtime
from agentotel.sdk.content import export
from agentotel.sdk.content.evidence import keep_assembled
from agentotel.sdk.declared import private_tools
from agentotel.sdk.runtime import Runtime
from agentotel.sdk.tracing.publisher import Places, Publisher
from agentotel.sdk.tracing.run import MAX_BYTES, STEP_CONTENT, LiveRun
from agentotel.sdk.tracing.step import enclosing

_MAX_TRACES = 10_000
_RECENT = 256
# Many emitters set their attributes only as a span ends, when it is too late to mark it.
_AGENT_SCOPE = re.compile(
    r"openinference|langfuse|traceloop|strands|pydantic.ai|gcp\.vertex|gen_?ai|langchain|openai"
)


class _OwnCall(NamedTuple):
    kind: str
    name: str
    span: ReadableSpan
    in_run: bool


@dataclass(slots=True)
class _Trace:
    open_spans: int = 0
    open_wrappers: int = 0
    """Model calls that end only after their tools."""
    hosts: dict[int, LiveRun] = field(default_factory=dict)
    """By span id, the run of ours that an open span is inside."""
    adopted: list[Step] = field(default_factory=list)
    assembly: Assembly | None = None
    places: Places = field(default_factory=dict)
    duplicates: set[str] = field(default_factory=set)
    """Model calls that are also runs of ours, which report their own findings."""
    traced_by_us: bool = False
    """Our own integrations trace the same agent."""


class ForeignSpans(SpanProcessor):
    """Follows other vendors' traces, and closes each when its last open span ends."""

    def __init__(self) -> None:
        self._providers: WeakSet[trace.TracerProvider] = WeakSet()
        self.forget_all()

    def forget_all(self) -> None:
        self._lock = threading.RLock()
        self._traces: SizedDict[int, _Trace] = SizedDict()
        self._own: deque[_OwnCall] = deque(maxlen=_RECENT)

    def watch(self, provider: trace.TracerProvider) -> None:
        """A processor cannot be removed, so it stays and does nothing while the SDK is off."""
        if hasattr(provider, "add_span_processor") and provider not in self._providers:
            self._providers.add(provider)
            provider.add_span_processor(self)

    def on_start(self, span: OpenSpan, parent_context: Context | None = None) -> None:
        active = runtime.active
        if active is None or not active.settings.detect:
            return
        with guard:
            attributes = span.attributes or {}
            scope = _scope(span)
            host = enclosing(parent_context)
            if scope == names.SCOPE:
                if (kind := attributes.get(names.STEP_KIND)) in ("model", "tool"):
                    name = attributes.get(steps.NAME_ATTRIBUTE[StepKind(kind)])
                    self._own.append(_OwnCall(kind, str(name), span, host is not None))
                return
            with self._lock:
                state = self._traces.get(span.context.trace_id)
                if state is None:
                    state = self._traces[span.context.trace_id] = _Trace()
                state.open_spans += 1
                if host:
                    state.hosts[span.context.span_id] = host.run
                elif span.parent and (run := state.hosts.get(span.parent.span_id)):
                    state.hosts[span.context.span_id] = run
                state.open_wrappers += span.name == adk.MODEL_SPAN
            if state.assembly or dialects.is_an_agents(attributes) or _AGENT_SCOPE.search(scope):
                span.set_attribute(names.RUN_CHECKED, True)
            if len(self._traces) > _MAX_TRACES:
                self._close_oldest(active)

    def on_end(self, span: ReadableSpan) -> None:
        if _scope(span) == names.SCOPE:
            return
        with guard:
            with self._lock:
                state = self._traces.get(span.context.trace_id)
                if state is None:
                    return
                state.open_spans -= 1
                state.open_wrappers -= span.name == adk.MODEL_SPAN
                if last := state.open_spans <= 0:
                    self._traces.remove(span.context.trace_id)
                host = state.hosts.pop(span.context.span_id, None)
            active = runtime.active
            if active and (state.assembly or dialects.is_an_agents(span.attributes or {})):
                self._check(active, state, span, host, last)

    def _check(
        self, active: Runtime, state: _Trace, span: ReadableSpan, host: LiveRun | None, last: bool
    ) -> None:
        record = dialects.read(_as_span(span))
        step = record.body
        if not isinstance(step, Step):
            return
        duplicate = self._own_duplicate(step)
        if host is None:
            if duplicate and step.is_chat:
                state.duplicates.add(step.span_id)
                state.traced_by_us |= duplicate.in_run
            self._assemble(active, state, record, step, span.context, last)
            return
        if duplicate is None and host.is_open and _is_worth_adopting(step, state):
            state.adopted = [*state.adopted[-8:], step]
            step.run_id, step.checked = host.root.span_id, True
            host.begin(step, span.context)
            host.end(step, trace.INVALID_SPAN)
            _record(active, [step])
            step.input_messages = None  # The run outlives the step, and every call repeats these.
        if last and state.assembly:
            self._assemble(active, state, record, step, span.context, last)

    def _own_duplicate(self, step: Step) -> _OwnCall | None:
        """Finds our span of the same call, in any trace: callbacks make no span current."""
        for own in reversed(self._own.copy()):
            if own.kind != step.kind:
                continue
            traced = Traced(None, own.span.start_time or 0, own.span.end_time or step.end)
            # A model's name may come with a provider before it, or a date after it.
            similar = step.is_chat and (own.name in step.name or step.name in own.name)
            if (similar or own.name == step.name) and is_traced_alongside(step, traced):
                return own
        return None

    def _assemble(
        self,
        active: Runtime,
        state: _Trace,
        record: Record,
        step: Step,
        context: trace.SpanContext,
        last: bool,
    ) -> None:
        with self._lock:
            if state.traced_by_us:
                return
            assembly = state.assembly or Assembly(
                record.trace_id, guard.handle, STEP_CONTENT, active.settings.policy
            )
            state.assembly = assembly
            step.checked = None  # The mark is for readers downstream.
            assembly.add(record)
            if step.span_id in assembly.steps:
                state.places[step.span_id] = step, context
            runs = assembly.close() if last else []
            found = [finding for run in runs for finding in run.findings]
            findings = assembly.unreported(found) if last else assembly.advance()
            if self._traces.get(context.trace_id) is state:
                self._traces.resize(context.trace_id, assembly.size)
        _publish(active, state, findings, runs)
        while self._traces.size > MAX_BYTES:
            self._close_oldest(active)

    def _close_oldest(self, active: Runtime) -> None:
        with self._lock:
            state = self._traces.remove(self._traces.oldest())
            runs = state.assembly.close(cut_short=True) if state.assembly else []
        _publish(active, state, [], runs)


def _publish(active: Runtime, state: _Trace, findings: list[Finding], runs: list[Run]) -> None:
    findings = [finding for finding in findings if finding.span_id not in state.duplicates]
    if not (findings or runs) or state.traced_by_us:
        return
    some_step = next(iter(state.places.values()))[0]
    used = {step.name for step, _ in list(state.places.values()) if step.kind is StepKind.TOOL}
    publisher = Publisher(active, some_step)
    private = not private_tools.isdisjoint(used)
    publisher.findings(findings, state.places, private)
    for run in runs:
        if len(run.steps) > 1 or run.unchecked:
            publisher.summary(run, state.places)
        _record(active, run.steps)
        is_ours_too = all(finding.span_id in state.duplicates for finding in run.findings)
        if (folder := active.providers.failures) and not is_ours_too:
            keep_assembled(folder, run, publisher.resource, active.settings.redact, private)


def _record(active: Runtime, recorded: list[Step]) -> None:
    if active.recorder is None:
        return
    for step in recorded:
        hidden = step.kind is StepKind.TOOL and step.name in private_tools
        captured = {} if hidden else export.exportable(step, active.settings.redact, private_tools)
        span = steps.to_span(step, captured, {})
        span.attributes[names.RUN_CHECKED] = True
        active.recorder(span)


def _is_worth_adopting(step: Step, state: _Trace) -> bool:
    """A step without content would only leave unchecked the rules that our own steps can feed."""
    if step.kind in (StepKind.OTHER, StepKind.AGENT):
        return False
    if step.kind is StepKind.TOOL and state.open_wrappers:
        return False  # It would come before its request. The next model call shows its result.
    known = step.input_messages or step.input or step.output or step.finish_reason == "length"
    return bool(known) and not any(is_same_call(step, earlier) for earlier in state.adopted)


def _scope(span: ReadableSpan) -> str:
    return span.instrumentation_scope.name if span.instrumentation_scope else ""


def _as_span(span: ReadableSpan) -> Span:
    # This service's part of a trace is whole once its own outermost span ends.
    parent = span.parent if span.parent and not span.parent.is_remote else None
    attributes = (span.attributes or {}).items()
    return Span(
        f"{span.context.trace_id:032x}",
        f"{span.context.span_id:016x}",
        f"{parent.span_id:016x}" if parent else None,
        span.name,
        span.start_time or 0,
        span.end_time or 0,
        {key: list(value) if isinstance(value, tuple) else value for key, value in attributes},
        scope=_scope(span),
        failed=span.status.status_code is trace.StatusCode.ERROR,
        status_message=span.status.description or "",
        events=[(event.name, dict(event.attributes or {})) for event in span.events],
        dropped_attributes=span.dropped_attributes,
    )


foreign_spans = ForeignSpans()
