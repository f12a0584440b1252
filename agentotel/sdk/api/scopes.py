"""One object that is both a decorator and a `with` block."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import MethodType
from typing import Any, TypeVar, cast

from opentelemetry import context as otel_context

from agentotel.model.faults import guard
from agentotel.model.messages import ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.sdk import declared, runtime
from agentotel.sdk.content import private_tools
from agentotel.sdk.content.capture import record_input, record_output
from agentotel.sdk.content.snapshot import Copier
from agentotel.sdk.runtime import start
from agentotel.sdk.tracing import wrappers
from agentotel.sdk.tracing.enforcement import admit
from agentotel.sdk.tracing.signatures import Signature
from agentotel.sdk.tracing.step import LiveStep, current_chain, enclosing

F = TypeVar("F", bound=Callable[..., Any])
UNSET: Any = object()


class StepHandle:
    """Records what a step's arguments and return value do not show."""

    def __init__(self, live: LiveStep | None) -> None:
        self._live = live

    def record(
        self,
        *,
        output: Any = UNSET,
        goal: str | None = None,
        plan: Sequence[str] | None = None,
        decision: str | None = None,
        confidence: float | None = None,
    ) -> None:
        """`output` is the step's result. The rest describe a reasoning step."""
        if self._live is None or self._live.ended:
            return
        step = self._live.step
        with guard:
            if output is not UNSET:
                step.output = None
                record_output(step, output)
            _record_reasoning(step, goal, plan, decision, confidence)


def _record_reasoning(
    step: Step, goal: Any, plan: Sequence[str] | None, decision: Any, confidence: float | None
) -> None:
    text = Copier().text
    if goal is not None:
        step.goal = text(goal)
    if plan is not None:
        step.plan = [text(item) for item in ([plan] if isinstance(plan, str) else plan)]
    if decision is not None:
        step.decision = text(decision)
    if confidence is not None:
        step.confidence = float(confidence)


def current_step() -> StepHandle:
    """The innermost step. Outside any step, recording on it does nothing."""
    return StepHandle(enclosing())


class Block:
    """The `with` and `async with` forms of a step."""

    def __init__(self) -> None:
        self._outer: dict[LiveStep, otel_context.Context] = {}

    def _enter(self, live: LiveStep | None) -> None:
        if live:
            self._outer[live] = otel_context.get_current()
            otel_context.attach(live.context)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # Tasks may share one block, and a suspended generator may have left its own step current.
        live = next((live for live in current_chain() if live in self._outer), None)
        if live:
            otel_context.attach(self._outer.pop(live))
        elif self._outer:
            # A generator is being closed elsewhere, and that context is not ours to change.
            live, _ = self._outer.popitem()
        if live:
            live.end(error)

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.__exit__(_, error, __)


class Scope(Block):
    """A step's options. Put it above a function, or use it in a `with` statement."""

    def __init__(
        self,
        kind: StepKind,
        name: str | None,
        input: Any = UNSET,
        capture: bool | None = None,
        spec: ToolSpec | None = None,
        goal: str | None = None,
    ) -> None:
        super().__init__()
        self._kind, self._name, self._input = kind, name, input
        self._capture, self._spec, self._goal = capture, spec, goal
        if name:
            self._note_privacy(str(name))

    def __call__(self, function: F) -> F:
        if isinstance(function, staticmethod | classmethod):
            return cast(F, type(function)(self(function.__func__)))
        if inspect.ismethod(function) and inspect.isfunction(function.__func__):
            # It stays bound, so that a class which holds it does not bind it again.
            return cast(F, MethodType(self(function.__func__), function.__self__))
        if inspect.isclass(function) or not callable(function):
            raise TypeError(
                f"@agentotel.{self._kind} goes on a function or a method, not on {function!r}"
            )
        inner = getattr(function, "func", function)
        name = self._name or str(getattr(inner, "__name__", type(inner).__name__))
        self._note_privacy(name, function)
        signature = Signature(function)
        spec: ToolSpec | None = None

        def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> LiveStep | None:
            nonlocal spec
            live = None
            try:
                if self._spec and spec is None:
                    described = self._spec.description or inspect.getdoc(inner) or ""
                    spec = replace(
                        self._spec, name=name, description=described, parameters=signature.schema
                    )
                live = self._start(name, signature.bind(args, kwargs), spec)
            except Exception as fault:
                guard.handle(fault)
            admit(live, name if self._spec else None)
            return live

        if self._spec and self._spec.effect == "write":
            declared.writes.add(name)
        wrapper = wrappers.wrap(function, begin, is_agent=self._kind is StepKind.AGENT)
        vars(wrapper).update(__agentotel_name__=name, __agentotel_spec__=self._spec)
        return cast(F, wrapper)

    def _note_privacy(self, name: str, function: Callable[..., Any] | None = None) -> None:
        if self._kind is not StepKind.TOOL:
            return
        if self._capture is False:
            private_tools.declare_private(name, function)
        elif function:
            declared.public_tools.add(name)

    def _start(self, name: str, input: Any, spec: ToolSpec | None) -> LiveStep | None:
        step = Step(self._kind, name)
        step.spec = spec
        if self._goal is not None:
            _record_reasoning(step, self._goal, None, None, None)
        if input is not UNSET:
            record_input(step, input)
        return start(step, None, self._capture)

    def __enter__(self) -> StepHandle:
        live = None
        if runtime.active is not None:
            with guard:
                name = str(self._name or self._kind.value)
                self._note_privacy(name)
                spec = replace(self._spec, name=name) if self._spec else None
                live = self._start(name, self._input, spec)
            admit(live, str(self._name) if self._spec else None)
        self._enter(live)
        return StepHandle(live)

    async def __aenter__(self) -> StepHandle:
        return self.__enter__()
