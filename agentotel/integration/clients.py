"""Traces a generated API client, such as OpenAI's or Anthropic's.

Every calling style ends in one method of the client, with the body already as plain JSON, and
every response passes `_process_response` before it is parsed. So we wrap those two.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from weakref import ref

from opentelemetry import trace
from opentelemetry.context import Context

from agentotel.formats.fields import pick
from agentotel.integration.bodies import Bodies
from agentotel.integration.endpoints import Endpoint
from agentotel.integration.exchange import Exchange, UsageWatch, unfinished
from agentotel.model import attributes as names
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.patching import Patches
from agentotel.sdk.runtime import is_on, start
from agentotel.sdk.tracing.step import LiveStep, enclosing
from agentotel.sdk.tracing.wrappers import Inside

_PORTS = {"http": 80, "https": 443}
_usage_watch: ContextVar[UsageWatch | None] = ContextVar("agentotel.usage", default=None)
# Weak, so that a context does not keep a finished stream's content.
_latest_stream: ContextVar[ref[Exchange] | None] = ContextVar("agentotel.stream", default=None)


def trace_client(
    patches: Patches,
    module: str,
    endpoints: Mapping[str, Endpoint],
    provider: Callable[[Any], str],
    method: str = "request",
) -> None:
    """Record each POST to one of `endpoints`, which are keyed by path, as a model call.

    `module` defines `SyncAPIClient` and `AsyncAPIClient`. `provider` names a client's provider.
    `method` is the first of theirs to see the body with its iterators and models made plain.
    """
    tracer = _Tracer(endpoints, provider, Bodies(patches))
    patches.wrap(module, f"SyncAPIClient.{method}", tracer.request)
    patches.wrap(module, f"AsyncAPIClient.{method}", tracer.request_async)
    patches.wrap(module, "SyncAPIClient._process_response", tracer.respond)
    patches.wrap(module, "AsyncAPIClient._process_response", tracer.respond)


@dataclass(frozen=True, eq=False)
class _Tracer:
    endpoints: Mapping[str, Endpoint]
    provider: Callable[[Any], str]
    bodies: Bodies

    def request(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        exchange = self._begin(client, args, kwargs)
        if exchange is None:
            return wrapped(*args, **kwargs)
        with exchange, _inside(exchange):
            return wrapped(*args, **kwargs)

    async def request_async(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        exchange = self._begin(client, args, kwargs)
        if exchange is None:
            return await wrapped(*args, **kwargs)
        with exchange, _inside(exchange):
            return await wrapped(*args, **kwargs)

    def respond(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        with guard:
            live = enclosing()
            exchange = (unfinished.get(live) or _usage_watch.get()) if live else None
            if exchange and exchange.client_id == id(client) and kwargs["response"].is_success:
                self.bodies.watch(kwargs["response"], exchange)
        return wrapped(*args, **kwargs)

    def _begin(self, client: Any, args: Any, kwargs: Any) -> Exchange | None:
        with guard:
            options = kwargs["options"] if "options" in kwargs else args[1]
            endpoint = self.endpoints.get(options.url.partition("?")[0])
            if endpoint and options.method.lower() == "post" and is_on():
                return self._start(client, endpoint, options)
        return None

    def _start(self, client: Any, endpoint: Endpoint, options: Any) -> Exchange | None:
        body = {**(pick(dict, options.json_data) or {}), **(options.extra_json or {})}
        step = Step(StepKind.MODEL, pick(str, body, "model") or "", operation=endpoint.operation)
        url = client.base_url
        step.provider = self.provider(client)
        step.server_address, step.server_port = url.host, url.port or _PORTS.get(url.scheme)
        streamed = bool(body.get("stream"))
        outer = enclosing()
        if outer and not outer.ended and outer.step.operation == step.operation:
            # A framework, or the application, is already recording this call.
            return _watch_usage(outer, step, endpoint, client, streamed)
        with guard:
            endpoint.read_request(step, body)
        _leave_answered_stream(step)
        live = start(step, _beside_other_instrumentation(step))
        if live is None:
            return None
        exchange = unfinished[live] = Exchange(live, endpoint, client, streamed)
        if streamed:
            _latest_stream.set(ref(exchange))
        return exchange


def _watch_usage(
    outer: LiveStep, request: Step, endpoint: Endpoint, client: object, streamed: bool
) -> UsageWatch | None:
    call = outer.step
    call.server_address = call.server_address or request.server_address
    call.server_port = call.server_port or request.server_port
    if call.billed_apart is None:
        return None  # Whoever records the call did not ask for the provider's counts.
    request.name = request.name or call.name
    request.provider = call.provider
    request.start = call.start
    return UsageWatch(outer, request, endpoint, client, streamed)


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
    if (step.tools or step.previous_response_id) and getattr(outer, "parent", True) is None:
        attributes = getattr(outer, "attributes", None) or {}
        if attributes.get(names.OPERATION) == step.operation and not enclosing():
            return trace.set_span_in_context(trace.INVALID_SPAN)
    return None


def _leave_answered_stream(step: Step) -> None:
    """Tool loops often stop reading at the finish reason, and keep the stream in a variable."""
    latest = _latest_stream.get()
    stream = latest() if latest else None
    if stream is None or stream.live.ended or not step.input_messages or not stream.has_replied():
        return
    reply, answer = stream.live.step.reply, step.input_messages[-1]
    if (
        reply
        and answer.role == "tool"
        and any(call.id == answer.call_id for call in reply.tool_calls)
    ):
        stream.leave()
