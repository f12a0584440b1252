"""Keeps work that a step hands to a thread pool in that step's run."""

from collections.abc import Callable
from typing import Any

from opentelemetry import context as otel_context

from agentotel.sdk.live_step import enclosing


def submit(wrapped: Callable[..., Any], pool: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Wraps `ThreadPoolExecutor.submit`. Only OpenTelemetry's context is carried over."""
    # A pool of interpreters is a thread pool too, but pickles its work.
    if not args or enclosing() is None or type(pool).__name__ == "InterpreterPoolExecutor":
        return wrapped(*args, **kwargs)
    function, context = args[0], otel_context.get_current()

    def in_context(*args: Any, **kwargs: Any) -> Any:
        token = otel_context.attach(context)
        try:
            return function(*args, **kwargs)
        finally:
            otel_context.detach(token)

    return wrapped(in_context, *args[1:], **kwargs)
