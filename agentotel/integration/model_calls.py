"""Starts the step of a model call that a provider's client makes, unless it already has one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from weakref import ref

from opentelemetry import trace
from opentelemetry.context import Context

from agentotel.formats.fields import Json
from agentotel.integration.endpoints import Endpoint
from agentotel.integration.exchange import Exchange, UsageWatch, unfinished
from agentotel.model import attributes as names
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.runtime import is_on, start
from agentotel.sdk.tracing.step import LiveStep, enclosing
from agentotel.sdk.tracing.wrappers import Inside

Server = tuple[str | None, int | None]
"""A host and a port."""
_PORTS = {"http": 80, "https": 443}
_usage_watch: ContextVar[UsageWatch | None] = ContextVar("agentotel.usage", default=None)
# Weak, so that a context does not keep a finished stream's content.
_latest_stream: ContextVar[ref[Exchange] | None] = ContextVar("agentotel.stream", default=None)


class ModelCalls:
    """Holds the two wrappers, for `Patches.wrap`, of a method that may send a model request.

    `begin(instance, *args, **kwargs)` returns the result of `start_exchange`, or `None` for any
    other request. `watch(result, exchange)` hands the exchange what the method returned.
    """

    def __init__(
        self,
        begin: Callable[..., Exchange | None],
        watch: Callable[[Any, Exchange], None] | None = None,
    ) -> None:
        self._begin = begin
        self._watch = watch

    def call(self, wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        exchange = self._start(instance, args, kwargs)
        if exchange is None:
            return wrapped(*args, **kwargs)
        with exchange, _inside(exchange):
            return self._watched(wrapped(*args, **kwargs), exchange)

    async def call_async(self, wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        exchange = self._start(instance, args, kwargs)
        if exchange is None:
            return await wrapped(*args, **kwargs)
        with exchange, _inside(exchange):
            return self._watched(await wrapped(*args, **kwargs), exchange)

    def _start(self, instance: Any, args: Any, kwargs: Any) -> Exchange | None:
        if is_on():
            try:
                return self._begin(instance, *args, **kwargs)
            except Exception as fault:
                guard.handle(fault)
        return None

    def _watched(self, result: Any, exchange: Exchange) -> Any:
        if self._watch:
            with guard:
                self._watch(result, exchange)
        return result


def request_step(model: str, provider: str | None, url: str | None) -> Step:
    """Returns the step for a call of a model at a server's URL."""
    step = Step(StepKind.MODEL, model, provider=provider)
    if url:
        step.server_address, step.server_port = server_at(url)
    return step


@lru_cache(maxsize=256)
def server_at(url: str) -> Server:
    parts = urlsplit(url)
    return parts.hostname, parts.port or _PORTS.get(parts.scheme)


def start_exchange(
    step: Step, endpoint: Endpoint, request: Json, streamed: bool, client: object = None
) -> Exchange | None:
    """Reads the request into the step, and starts it."""
    step.operation = endpoint.operation
    outer = enclosing()
    if outer and _is_recording(outer, step):
        return _watch_usage(outer, step, endpoint, client, streamed)
    try:
        endpoint.read_request(step, request)
    except Exception as fault:
        guard.handle(fault)
    if unfinished:
        _leave_answered_stream(step)
    may_loop = outer is None and (step.tools or step.previous_response_id)
    live = start(step, _beside_other_instrumentation(step) if may_loop else None)
    if live is None:
        return None
    exchange = unfinished[live] = Exchange(live, endpoint, client, streamed)
    if streamed:
        _latest_stream.set(ref(exchange))
    return exchange


def current_exchange() -> Exchange | None:
    """Returns the exchange whose request is being made here."""
    live = enclosing()
    if live is None:
        return None
    return unfinished.get(live) or _usage_watch.get()


def _is_recording(outer: LiveStep, call: Step) -> bool:
    """Whether a framework, a gateway or the application already has a step for this call."""
    if outer.ended or outer.step.kind is not StepKind.MODEL:
        return False
    return outer.step.is_chat == call.is_chat


def _watch_usage(
    outer: LiveStep, request: Step, endpoint: Endpoint, client: object, streamed: bool
) -> UsageWatch | None:
    call = outer.step
    _add_server(call, request)
    if call.billed_apart is None:
        return None  # Whoever records the call did not ask for the provider's counts.
    gateway = _usage_watch.get()
    if gateway and gateway.live is outer:
        _add_server(gateway.step, request)
        return None  # A gateway such as LiteLLM is calling this client, and counts the tokens.
    request.name = request.name or call.name
    request.provider = call.provider or request.provider
    request.start = call.start
    return UsageWatch(outer, request, endpoint, client, streamed)


def _add_server(call: Step, request: Step) -> None:
    call.server_address = call.server_address or request.server_address
    call.server_port = call.server_port or request.server_port


def _inside(exchange: Exchange) -> AbstractContextManager[object]:
    return _watching(exchange) if isinstance(exchange, UsageWatch) else Inside(exchange.live)


@contextmanager
def _watching(watch: UsageWatch) -> Iterator[None]:
    token = _usage_watch.set(watch)
    try:
        yield
    finally:
        _usage_watch.reset(token)


def _beside_other_instrumentation(step: Step) -> Context | None:
    """Another instrumentation starts a trace for each call, which would cut a tool loop up."""
    outer: Any = trace.get_current_span()
    if getattr(outer, "parent", True) is None:
        attributes = getattr(outer, "attributes", None) or {}
        if attributes.get(names.OPERATION) == step.operation:
            return trace.set_span_in_context(trace.INVALID_SPAN)
    return None


def _leave_answered_stream(step: Step) -> None:
    """Tool loops often stop reading at the finish reason, and keep the stream in a variable."""
    latest = _latest_stream.get()
    stream = latest() if latest else None
    if stream is None or stream.live.ended or not step.input_messages:
        return
    answer = step.input_messages[-1]
    # Any other request may come from a thread that works while the stream is still being read.
    if answer.role != "tool" or not stream.has_replied():
        return
    reply = stream.live.step.reply
    if reply and any(call.id == answer.call_id for call in reply.tool_calls):
        stream.leave()
