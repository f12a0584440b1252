"""Patches a library's functions and methods, so that each call of one runs as a step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from agentotel.model.faults import guard
from agentotel.model.step import Step
from agentotel.sdk.patching import Patches
from agentotel.sdk.runtime import is_on, start
from agentotel.sdk.tracing import wrappers
from agentotel.sdk.tracing.enforcement import admit
from agentotel.sdk.tracing.wrappers import Call, ReadResult

Begin = Callable[..., Call | None]
"""Takes a method's own arguments, `self` included. `None` leaves the call untraced."""


def start_call(describe: Callable[[], Step | None], read: ReadResult | None = None) -> Call | None:
    """Starts the step that `describe` returns, if agentotel is on. It never raises."""
    with guard:
        if is_on() and (step := describe()) and (live := start(step)):
            return Call(live, read)
    return None


def named_arguments(names: str, args: Any, kwargs: Any) -> dict[str, Any]:
    """Returns a call's arguments by name, given the names of those that may be positional."""
    return dict(zip(names.split(), args, strict=False)) | dict(kwargs)


def trace_calls(patches: Patches, module: str, plain: str, awaited: str, begin: Begin) -> None:
    """Traces a function or method, and its async counterpart."""

    def trace(run: Any, wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        call = _begin(begin, instance, args, kwargs)
        if call is None:
            admit(None)  # A halted run also stops the calls that have no step.
        return run(call, wrapped, args, kwargs)

    async def trace_async(wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        return await trace(wrappers.await_call, wrapped, instance, args, kwargs)

    patches.wrap(module, plain, partial(trace, wrappers.run_call))
    patches.wrap(module, awaited, trace_async)


def trace_streams(patches: Patches, module: str, owner: str, begin: Begin) -> None:
    """Traces a class's `stream` and `astream`. The step starts at the first read."""
    patches.wrap(module, f"{owner}.stream", partial(_stream, wrappers.traced_generator, begin))
    trace_async_generator(patches, module, f"{owner}.astream", begin)


def trace_async_generator(patches: Patches, module: str, name: str, begin: Begin) -> None:
    """Traces a function or method that returns an async generator, from the first read."""
    patches.wrap(module, name, partial(_stream, wrappers.traced_async_generator, begin))


def _stream(wrap: Any, begin: Begin, wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
    items = wrapped(*args, **kwargs)
    return wrap(lambda: items, lambda: _begin(begin, instance, args, kwargs))()


def _begin(begin: Begin, instance: Any, args: Any, kwargs: Any) -> Call | None:
    if instance is not None:
        args = (instance, *args)
    if is_on():
        with guard:
            return begin(*args, **kwargs)
    return None
