"""Runs a function of any kind as a step, leaving its behaviour as it is."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Generator
from types import CoroutineType
from typing import Any

from opentelemetry import context as otel_context

from agentotel.model.errors import PolicyViolation
from agentotel.model.faults import guard
from agentotel.model.step import Step
from agentotel.sdk import runtime
from agentotel.sdk.content.capture import Yields, record_output
from agentotel.sdk.tracing.enforcement import GATED, admit, tool_error
from agentotel.sdk.tracing.step import LiveStep

Begin = Callable[[tuple[Any, ...], dict[str, Any]], LiveStep | None]


def wrap(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    """The wrapper is of the function's own kind, since frameworks ask `inspect` how to call it."""
    called = function if inspect.isroutine(function) else _implementation(function)
    if inspect.isasyncgenfunction(called):
        wrapper = _wrap_async_generator(function, begin)
    elif inspect.isgeneratorfunction(called):
        wrapper = _wrap_generator(function, begin)
    elif inspect.iscoroutinefunction(called):
        wrapper = _wrap_coroutine(function, begin)
    else:
        wrapper = _wrap_function(function, begin)
    functools.update_wrapper(wrapper, function)
    for name in dir(type(function)):  # Such as the `cache_clear` of `functools.cache`.
        if not name.startswith("_") and inspect.isroutine(getattr(type(function), name, None)):
            setattr(wrapper, name, getattr(function, name))
    return wrapper


def _implementation(function: Callable[..., Any]) -> Any:
    return function if isinstance(function, functools.partial) else type(function).__call__


class Inside:
    """Makes a step current while its code runs, and the caller's span again between yields.

    No tool or model call gets in without being admitted, so every integration enforces a policy.
    """

    __slots__ = ("_inner", "_live", "_outer")

    def __init__(self, live: LiveStep | None) -> None:
        self._live, self._inner = live, live.context if live else None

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


def _target(live: LiveStep, function: Callable[..., Any]) -> Callable[..., Any]:
    trial = live.run.facts.trial
    return function if trial is None else trial.stand_in(live.step, function)


def _finish(live: LiveStep, result: Any) -> None:
    with guard:
        record_output(live.step, result)
    live.end()


def _wrap_function(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            live = None if runtime.active is None else begin(args, kwargs)
        except PolicyViolation as violation:
            return tool_error(violation)
        if live is None:
            return function(*args, **kwargs)
        try:
            with Inside(live):
                result = _target(live, function)(*args, **kwargs)
        except BaseException as error:
            live.end(error)
            raise
        if type(result) is CoroutineType:  # An async function under a plain decorator.
            awaited: Any = _await(live, _Pending(live, result))
            awaited.__name__, awaited.__qualname__ = result.__name__, result.__qualname__
            return awaited
        _finish(live, result)
        return result

    return wrapper


class _Pending:
    """Ends the step of a coroutine that is cancelled or dropped before it starts."""

    def __init__(self, live: LiveStep, coroutine: Coroutine[Any, Any, Any]) -> None:
        self._live, self._coroutine, self._started = live, coroutine, False

    def __call__(self) -> Awaitable[Any]:
        self._started = True
        return self._coroutine

    def __del__(self) -> None:
        if not self._started:
            self._coroutine.close()
            self._live.end(GeneratorExit())


async def _await(live: LiveStep, call: Callable[[], Awaitable[Any]]) -> Any:
    try:
        with Inside(live):
            result = await call()
    except BaseException as error:
        live.end(error)
        raise
    _finish(live, result)
    return result


def _wrap_coroutine(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            live = None if runtime.active is None else begin(args, kwargs)
        except PolicyViolation as violation:
            return tool_error(violation)
        if live is None:
            return await function(*args, **kwargs)
        return await _await(live, lambda: _target(live, function)(*args, **kwargs))

    return wrapper


class _Iteration:
    """Ends a generator's step, however the generator stops, with what it yielded."""

    def __init__(self, live: LiveStep | None) -> None:
        self.inside = Inside(live)
        self._live = live
        self._yields = Yields()

    def saw(self, item: Any) -> None:
        if self._live:
            with guard:
                self._yields.add(item)

    def __enter__(self) -> "_Iteration":
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self._live:
            step: Step = self._live.step
            with guard:
                self._yields.record(step)
            self._live.end(error)


def _wrap_generator(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    def wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        live = None if runtime.active is None else begin(args, kwargs)
        if live is None:
            return (yield from function(*args, **kwargs))
        with _Iteration(live) as iteration:
            generator = function(*args, **kwargs)
            resume, value = generator.send, None
            while True:
                try:
                    with iteration.inside:
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                iteration.saw(item)
                try:
                    resume, value = generator.send, (yield item)
                except GeneratorExit:
                    with iteration.inside:
                        generator.close()
                    raise
                except BaseException as thrown:
                    resume, value = generator.throw, thrown

    return wrapper


def _wrap_async_generator(function: Callable[..., Any], begin: Begin) -> Callable[..., Any]:
    async def wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with _Iteration(None if runtime.active is None else begin(args, kwargs)) as iteration:
            generator = function(*args, **kwargs)
            resumption = first_resumption(generator)
            while True:
                try:
                    with iteration.inside:
                        item = await resumption
                except StopAsyncIteration:
                    return
                iteration.saw(item)
                try:
                    sent = yield item
                except GeneratorExit:
                    with iteration.inside:
                        await generator.aclose()
                    raise
                except BaseException as thrown:
                    resumption = generator.athrow(thrown)
                else:
                    resumption = generator.asend(sent)

    return wrapper


def first_resumption(generator: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides the generator from the event loop, which would close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
