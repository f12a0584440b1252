"""Carries the run, and who made its model call, to the threads and tasks that run its tools."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from opentelemetry import context as otel_context

from agentotel.model.faults import guard
from agentotel.sdk.tracing.step import enclosing


class _Job:
    """One piece of work on a pool's thread, whose next piece may be for another user."""

    def __init__(self, submitter: "Caller | None") -> None:
        self.submitter = submitter
        self.finished = False

    def done(self) -> bool:
        return self.finished


class Caller:
    """A thread, task or pool job that calls a model. The work that it starts inherits it."""

    def __init__(self) -> None:
        self._worker = weakref.ref(_worker())
        self._is_thread = isinstance(self._worker(), threading.Thread)
        self.loops: dict[Any, None] = {}
        """Its tool loops that have not ended, the one that it continued last at the end."""

    @property
    def is_running_here(self) -> bool:
        return self._worker() is _worker()

    @property
    def has_returned(self) -> bool:
        """Whether it was a task or job that has finished, and left its reply to other code."""
        worker = self._worker()
        return not self._is_thread and (worker is None or worker.done())


class _Local(threading.local):
    """What each thread works for. `__init__` runs once in each."""

    def __init__(self) -> None:
        self.job: _Job | None = None
        self.starter: Caller | None = getattr(threading.current_thread(), _STARTER, None)


_STARTER = "_agentotel_starter"
_caller: ContextVar[Caller | None] = ContextVar("agentotel.caller")
_local = _Local()


def _worker() -> Any:
    task = None
    with suppress(RuntimeError):  # No event loop is running.
        task = asyncio.current_task()
    return task or _local.job or threading.current_thread()


def inherited() -> Caller | None:
    """The caller that the running code is, or was started by."""
    caller = _caller.get(False)
    if not isinstance(caller, bool):
        return caller
    job = _local.job
    return job.submitter if job else _local.starter


def own() -> Caller:
    """The running code as a caller."""
    caller = inherited()
    if caller is None or not caller.is_running_here:
        caller = Caller()
        _caller.set(caller)
    return caller


@contextmanager
def _job_of(caller: Caller | None) -> Iterator[None]:
    """Runs a pool's job as work that `caller` started."""
    job = _local.job = _Job(caller)
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)
        _local.job = None
        job.finished = True


def submit(wrapped: Callable[..., Any], pool: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Wraps `ThreadPoolExecutor.submit`. The application's context variables are not carried."""
    # A pool of interpreters is a thread pool too, but pickles its work.
    if not args or type(pool).__name__ == "InterpreterPoolExecutor":
        return wrapped(*args, **kwargs)
    function = args[0]
    caller = inherited()
    context = otel_context.get_current() if enclosing() else None

    def in_context(*args: Any, **kwargs: Any) -> Any:
        token = None if context is None else otel_context.attach(context)
        try:
            with _job_of(caller):
                return function(*args, **kwargs)
        finally:
            if token is not None:
                otel_context.detach(token)

    return wrapped(in_context, *args[1:], **kwargs)


def start_thread(
    wrapped: Callable[..., Any], thread: Any, args: Any, kwargs: dict[str, Any]
) -> Any:
    """Wraps `Thread.start`, so that the thread can run the calls that its starter was asked for."""
    with guard:
        if caller := inherited():
            setattr(thread, _STARTER, caller)
    return wrapped(*args, **kwargs)
