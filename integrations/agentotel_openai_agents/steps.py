"""Runs one of the SDK's coroutines as a step."""

from collections.abc import Awaitable, Callable
from typing import Any

from agentotel.integration import Inside, Json, LiveStep, Step, guard, is_on, start


def named(names: str, args: Any, kwargs: Any) -> Json:
    """A call's arguments by name, given the names of those that may be positional."""
    return dict(zip(names.split(), args, strict=False)) | dict(kwargs)


def begin(describe: Callable[[], Step | None]) -> LiveStep | None:
    with guard:
        step = describe() if is_on() else None
        return start(step) if step else None
    return None


async def run_as(
    live: LiveStep | None, call: Callable[[], Awaitable[Any]], read: Callable[[Step, Any], None]
) -> Any:
    """`read` puts the call's result on the step."""
    if live is None:
        return await call()
    try:
        with Inside(live):
            result = await call()
    except BaseException as error:
        live.end(error)
        raise
    with guard:
        read(live.step, result)
    live.end()
    return result
