"""Keeps work that is handed to another thread in the run that it belongs to."""

from collections.abc import Callable
from typing import Any

from opentelemetry import context as otel_context

from agentotel.model.faults import guard
from agentotel.sdk.tracing import callers
from agentotel.sdk.tracing.step import enclosing


def submit(wrapped: Callable[..., Any], pool: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Wraps `ThreadPoolExecutor.submit`. The application's context variables are not carried."""
    # A pool of interpreters is a thread pool too, but pickles its work.
    if not args or type(pool).__name__ == "InterpreterPoolExecutor":
        return wrapped(*args, **kwargs)
    function = args[0]
    caller = callers.inherited()
    context = otel_context.get_current() if enclosing() else None

    def in_context(*args: Any, **kwargs: Any) -> Any:
        token = None if context is None else otel_context.attach(context)
        try:
            with callers.job_of(caller):
                return function(*args, **kwargs)
        finally:
            if token is not None:
                otel_context.detach(token)

    return wrapped(in_context, *args[1:], **kwargs)


def start(wrapped: Callable[..., Any], thread: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Wraps `Thread.start`, so that the thread can run the calls that its starter was asked for."""
    with guard:
        callers.pass_to(thread)
    return wrapped(*args, **kwargs)
