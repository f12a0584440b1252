"""Traces a generated API client, such as OpenAI's or Anthropic's.

Every calling style ends in one method of the client, with the body already as plain JSON, and
every response passes `_process_response` before it is parsed. So we wrap those two.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agentotel.formats.fields import pick
from agentotel.integration.endpoints import Endpoint
from agentotel.integration.exchange import Exchange
from agentotel.integration.model_calls import (
    ModelCalls,
    Server,
    current_exchange,
    server_at,
    start_exchange,
)
from agentotel.integration.streams import Streams
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.patching import Patches

_MODEL = StepKind.MODEL  # Python 3.11 is slow to look a member up.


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
    tracer = _Tracer(endpoints, provider, Streams(patches, "iter_bytes", "aiter_bytes"))
    calls = ModelCalls(tracer.begin)
    patches.wrap(module, f"SyncAPIClient.{method}", calls.call)
    patches.wrap(module, f"AsyncAPIClient.{method}", calls.call_async)
    patches.wrap(module, "SyncAPIClient._process_response", tracer.respond)
    patches.wrap(module, "AsyncAPIClient._process_response", tracer.respond)


@dataclass(eq=False)
class _Tracer:
    endpoints: Mapping[str, Endpoint]
    provider: Callable[[Any], str]
    bodies: Streams
    """Every way to read an httpx body (a stream, `iter_lines`, `read`) uses `iter_bytes`."""
    _latest_server: tuple[object, Server] = (None, (None, None))

    def begin(self, client: Any, /, *args: Any, **kwargs: Any) -> Exchange | None:
        options = kwargs["options"] if "options" in kwargs else args[1]
        endpoint = self.endpoints.get(options.url.partition("?")[0])
        if endpoint is None or options.method.lower() != "post":
            return None
        body = options.json_data if isinstance(options.json_data, dict) else {}
        if options.extra_json:
            body = {**body, **options.extra_json}
        step = Step(_MODEL, pick(str, body, "model") or "", provider=self.provider(client))
        step.server_address, step.server_port = self._server(client.base_url)
        return start_exchange(step, endpoint, body, bool(body.get("stream")), client)

    def _server(self, url: Any) -> Server:
        """A client's URL cannot be changed, only replaced, and is slow to turn into text."""
        latest, server = self._latest_server
        if url is not latest:
            server = server_at(str(url))
            self._latest_server = url, server
        return server

    def respond(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        try:
            exchange = current_exchange()
            response = kwargs["response"]
            if exchange and exchange.client_id == id(client) and 200 <= response.status_code < 300:
                if response.is_closed:
                    exchange.whole_body = response.content
                else:
                    self.bodies.watch(response, exchange, exchange.feed)
        except Exception as fault:
            guard.handle(fault)
        return wrapped(*args, **kwargs)
