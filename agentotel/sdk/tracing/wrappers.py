"""Runs a function of any kind as a step, leaving its behaviour as it is."""

import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import nullcontext, suppress
from functools import partial, update_wrapper
from types import CoroutineType
from typing import Any

from opentelemetry import context as otel_context

from agentotel.model.errors import PolicyViolation
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk import runtime
from agentotel.sdk.content.capture import Yields, record_output
from agentotel.sdk.tracing import streams
from agentotel.sdk.tracing.enforcement import GATED, admit, tool_error
from agentotel.sdk.tracing.recorded_answer import RecordedAnswer
from agentotel.sdk.tracing.step import FACTS_ARGUMENT, FACTS_KEY, LiveStep

Begin = Callable[[tuple[Any, ...], dict[str, Any]], LiveStep | None]
ReadResult = Callable[[Step, Any], None]
_AGENT = StepKind.AGENT  # Python 3.11 is slow to look a member up.


def wrap(function: Callable[..., Any], begin: Begin, is_agent: bool = False) -> Callable[..., Any]:
    """The wrapper is of the function's own kind, since frameworks ask `inspect` how to call it."""
    called = function if inspect.isroutine(function) else _implementation(function)
    is_async_generator = inspect.isasyncgenfunction(called)
    is_generator = is_async_generator or inspect.isgeneratorfunction(called)
    if is_generator:
        traced = traced_async_generator if is_async_generator else traced_generator
        wrapper = traced(partial(_without_facts, function), partial(_begin_yields, begin))
    elif inspect.iscoroutinefunction(called):
        wrapper = _wrap_coroutine(function, begin)
    else:
        wrapper = _wrap_function(function, begin)
    update_wrapper(wrapper, function)
    for name in dir(type(function)):  # Such as the `cache_clear` of `functools.cache`.
        if not name.startswith("_") and inspect.isroutine(getattr(type(function), name, None)):
            setattr(wrapper, name, getattr(function, name))
    if is_generator and is_agent:
        from agentotel.sdk.tracing.early_facts import PassesFacts

        return PassesFacts(wrapper)
    return wrapper


def _implementation(function: Callable[..., Any]) -> Any:
    return function if isinstance(function, partial) else type(function).__call__


class Inside:
    """Makes a step current while its code runs, and the caller's span again between yields.

    No tool or model call gets in without being admitted, so every integration enforces a policy.
    """

    __slots__ = ("_inner", "_live", "_outer")

    def __init__(self, live: LiveStep | None) -> None:
        self._live = live
        self._inner = live.context if live else None

    def __enter__(self) -> None:
        if self._live and not self._live.admitted and self._live.step.kind in GATED:
            admit(self._live)
        if self._inner is not None:
            self._outer = otel_context.get_current()
            otel_context.attach(self._inner)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # A coroutine that is garbage-collected is closed in whatever context happens to be running.
        if self._inner is not None and not (kind is GeneratorExit and self._is_elsewhere()):
            self._inner = otel_context.get_current()
            otel_context.attach(self._outer)

    def _is_elsewhere(self) -> bool:
        return otel_context.get_current() is not self._inner


class Call:
    """One execution of a step's code. As a context manager, it ends the step on exit.

    `read` puts the result on the step. It may raise, as may the methods that subclasses override.
    """

    def __init__(self, live: LiveStep, read: ReadResult | None = None) -> None:
        self.live = live
        self.step = live.step
        self._read_result = read

    def returned(self, result: Any) -> None:
        """Takes what a function or coroutine returned."""
        if self._read_result:
            self._read_result(self.step, result)

    def yielded(self, item: Any) -> None:
        """Takes an item that a generator produced."""

    def ending(self, error: BaseException | None) -> BaseException | None:
        """Returns the error with which the step should end."""
        return error

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with guard:
            error = self.ending(error)
        self.live.end(error)


def run_call(call: Call | None, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """Calls the function as the step of `call`, or untraced if there is none."""
    if call is None:
        return function(*args, **kwargs)
    with call, Inside(call.live):
        result = function(*args, **kwargs)
        with guard:
            call.returned(result)
        return result


async def await_call(
    call: Call | None, function: Callable[..., Any], args: Any, kwargs: Any
) -> Any:
    """Awaits the function's result as the step of `call`, or untraced if there is none."""
    if call is None:
        return await function(*args, **kwargs)
    with call, Inside(call.live):
        result = await function(*args, **kwargs)
        with guard:
            call.returned(result)
        return result


def _target(live: LiveStep, function: Callable[..., Any]) -> Callable[..., Any]:
    trial = live.run.facts.trial
    return function if trial is None else trial.stand_in(live.step, function)


def _wrap_function(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    """Unlike `run_call`, this leaves the step open if the work is still to be done."""

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            live = None if runtime.active is None else begin(args, kwargs)
        except PolicyViolation as violation:
            return tool_error(violation)
        except RecordedAnswer as answer:
            return answer.call(function)
        if live is None:
            return function(*args, **kwargs)
        try:
            with Inside(live):
                result = _target(live, function)(*args, **kwargs)
        except BaseException as error:
            live.end(error)
            raise
        if type(result) is CoroutineType:  # An async function under a plain decorator.
            awaited: Any = _await_result(live, _Pending(live, result))
            awaited.__name__ = result.__name__
            awaited.__qualname__ = result.__qualname__
            return awaited
        return _finish(live, result)

    return wrapper


async def _await_result(live: LiveStep, work: Callable[[], Awaitable[Any]]) -> Any:
    try:
        with Inside(live):
            result = await work()
    except BaseException as error:
        live.end(error)
        raise
    return _finish(live, result)


def _finish(live: LiveStep, result: Any) -> Any:
    """Ends the step, unless it is an agent that does its work as its result is read."""
    try:
        if live.step.kind is _AGENT and (stream := streams.find(result)):
            return streams.replace(result, _continue_in(live, stream))
        record_output(live.step, result)
    except Exception as fault:
        guard.handle(fault)
    live.end()
    return result


def _continue_in(live: LiveStep, stream: streams.Stream) -> Any:
    traced = traced_generator if inspect.isgenerator(stream) else traced_async_generator
    return traced(_Pending(live, stream), lambda: _Yielding(live))()


class _Pending:
    """Ends the step of a coroutine or generator that is cancelled or dropped before it starts."""

    def __init__(self, live: LiveStep, work: Any) -> None:
        self._live = live
        self._work = work
        self._started = False

    def __call__(self) -> Any:
        self._started = True
        return self._work

    def __del__(self) -> None:
        if not self._started:
            if type(self._work) is CoroutineType:
                self._work.close()
            self._live.end(GeneratorExit())


def _wrap_coroutine(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            live = None if runtime.active is None else begin(args, kwargs)
        except PolicyViolation as violation:
            return tool_error(violation)
        except RecordedAnswer as answer:
            return answer.result_of(function)
        if live is None:
            return await function(*args, **kwargs)
        return await _await_result(live, lambda: _target(live, function)(*args, **kwargs))

    return wrapper


class _Yielding(Call):
    """The step of a decorated generator, whose result is what it yielded."""

    def __init__(self, live: LiveStep) -> None:
        super().__init__(live)
        self._yields = Yields()

    def yielded(self, item: Any) -> None:
        if type(item) is bytes and self.step.kind is StepKind.AGENT:
            with suppress(UnicodeDecodeError):  # A response's body is often encoded text.
                item = item.decode()
        self._yields.add(item)

    def ending(self, error: BaseException | None) -> BaseException | None:
        self._yields.record(self.step)
        if self.step.output and self.step.kind is StepKind.AGENT:
            self.step.output = streams.without_framing(self.step.output)
        return error


def _begin_yields(begin: Begin, /, *args: Any, **kwargs: Any) -> Call | None:
    facts = kwargs.pop(FACTS_ARGUMENT, None)
    if runtime.active is None:
        return None
    outer = otel_context.get_current()
    if facts:
        otel_context.attach(otel_context.set_value(FACTS_KEY, facts))
    try:
        live = begin(args, kwargs)
    finally:
        otel_context.attach(outer)
    return _Yielding(live) if live else None


def _without_facts(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    kwargs.pop(FACTS_ARGUMENT, None)
    return function(*args, **kwargs)


def traced_generator(
    function: Callable[..., Any], begin: Callable[..., Call | None]
) -> Callable[..., Any]:
    """Wraps a generator function. At the first read, `begin` is given the same arguments."""

    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        try:
            call = begin(*args, **kwargs)
        except RecordedAnswer as answer:
            return (yield from answer.items())
        if call is None:
            return (yield from function(*args, **kwargs))
        inside = Inside(call.live)
        with call:
            generator = function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                try:
                    with inside:
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                with guard:
                    call.yielded(item)
                try:
                    resume, value = generator.send, (yield item)
                except GeneratorExit:
                    with inside:
                        generator.close()
                    raise
                except BaseException as thrown:
                    resume, value = generator.throw, thrown

    return wrapper


def traced_async_generator(
    function: Callable[..., Any], begin: Callable[..., Call | None]
) -> Callable[..., Any]:
    """Wraps an async generator function, as `traced_generator` wraps a plain one."""

    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        try:
            call = begin(*args, **kwargs)
        except RecordedAnswer as answer:
            for item in answer.items():
                yield item
            return
        inside = Inside(call.live if call else None)
        with call or nullcontext():
            generator = function(*args, **kwargs)
            resumption = first_resumption(generator)
            while True:
                try:
                    with inside:
                        item = await resumption
                except StopAsyncIteration:
                    return
                if call:
                    with guard:
                        call.yielded(item)
                try:
                    resumption = generator.asend((yield item))
                except GeneratorExit:
                    with inside:
                        await generator.aclose()
                    raise
                except BaseException as thrown:
                    resumption = _Unwinding(generator.athrow(thrown))

    return wrapper


class _Unwinding:
    """Lets a generator clean up after an exception that was thrown into its wrapper.

    `asyncio.run` cancels the task that was about to close an abandoned wrapper. Older Pythons then
    wake that task with a stray `GeneratorExit`, which would leave nested generators half closed.
    """

    def __init__(self, throwing: Any) -> None:
        self._throwing = throwing
        self.send = throwing.send
        self.close = throwing.close

    def __await__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return self.send(None)

    def throw(self, error: Any, *details: Any) -> Any:
        if error is GeneratorExit:
            return self.send(None)
        return self._throwing.throw(error, *details)


def first_resumption(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides the generator from the event loop, which would close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
