"""Runs a method of any kind as a step, with that step current."""

from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import nullcontext
from typing import Any

from agentotel.integration import (
    Inside,
    LiveStep,
    Patches,
    admit,
    first_resumption,
    guard,
    is_on,
)


class Call:
    """One execution. Subclasses put what they see on the step, and may raise."""

    def __init__(self, live: LiveStep) -> None:
        self.live = live
        self.step = live.step

    def returned(self, result: Any) -> None:
        """A plain or async method has returned this."""

    def yielded(self, item: Any) -> None:
        """A stream has produced this."""

    def stand_in(self) -> Any:
        """What to return in place of running, when a policy has the model told of a denial."""

    def ending(self, error: BaseException | None) -> BaseException | None:
        """Returns what the step should end with."""
        return error

    def __enter__(self) -> None:
        """Enter it for the whole execution."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with guard:
            error = self.ending(error)
        self.live.end(error)


Begin = Callable[..., Call | None]
"""Takes the method's own arguments, `self` included. `None` leaves the call untraced."""


def trace_calls(
    patches: Patches,
    module: str,
    plain: str,
    awaited: str,
    begin: Begin,
    tool_name: Callable[[Any], str | None] = lambda _: None,
) -> None:
    """Traces a function or method, and its async twin. `tool_name` is for a policy to go by."""

    def run(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        call = _begin(begin, instance, args, kwargs)
        if call is None:
            admit(None, tool_name(instance))
            return wrapped(*args, **kwargs)
        if denial := call.stand_in():
            return denial
        with call, Inside(call.live):
            result = wrapped(*args, **kwargs)
            with guard:
                call.returned(result)
            return result

    async def run_async(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        call = _begin(begin, instance, args, kwargs)
        if call is None:
            admit(None, tool_name(instance))
            return await wrapped(*args, **kwargs)
        if denial := call.stand_in():
            return denial
        with call, Inside(call.live):
            result = await wrapped(*args, **kwargs)
            with guard:
                call.returned(result)
            return result

    patches.wrap(module, plain, run)
    patches.wrap(module, awaited, run_async)


def trace_streams(patches: Patches, module: str, owner: str, begin: Begin) -> None:
    """Traces a class's `stream` and `astream`. The step starts at the first read."""

    def tracing(follow: Any) -> Any:
        def stream(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
            items = wrapped(*args, **kwargs)
            return follow(items, lambda: _begin(begin, instance, args, kwargs))

        return stream

    patches.wrap(module, f"{owner}.stream", tracing(_follow))
    patches.wrap(module, f"{owner}.astream", tracing(_follow_async))


def _begin(begin: Begin, instance: Any, args: Any, kwargs: Any) -> Call | None:
    """Every tool, model, node and graph passes here, named and with its input, before it runs."""
    if is_on():
        with guard:
            return begin(*args, **kwargs) if instance is None else begin(instance, *args, **kwargs)
    return None


def _follow(
    items: Generator[Any, Any, Any], begin: Callable[[], Call | None]
) -> Generator[Any, Any, Any]:
    call = begin()
    if call is None:
        return (yield from items)
    inside = Inside(call.live)
    with call:
        resume, value = items.send, None
        while True:
            try:
                with inside:
                    item = resume(value)
            except StopIteration as stop:
                return stop.value
            with guard:
                call.yielded(item)
            try:
                resume, value = items.send, (yield item)
            except GeneratorExit:
                with inside:
                    items.close()
                raise
            except BaseException as thrown:
                resume, value = items.throw, thrown


async def _follow_async(
    items: AsyncGenerator[Any, Any], begin: Callable[[], Call | None]
) -> AsyncGenerator[Any, Any]:
    call = begin()
    inside = Inside(call.live if call else None)
    with call or nullcontext():
        resumption = first_resumption(items)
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
                resumption = items.asend((yield item))
            except GeneratorExit:
                with inside:
                    await items.aclose()
                raise
            except BaseException as thrown:
                resumption = items.athrow(thrown)
