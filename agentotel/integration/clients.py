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
    current_exchange,
    request_step,
    start_exchange,
)
from agentotel.integration.streams import Streams
from agentotel.model.faults import guard
from agentotel.sdk.patching import Patches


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


@dataclass(frozen=True, eq=False)
class _Tracer:
    endpoints: Mapping[str, Endpoint]
    provider: Callable[[Any], str]
    bodies: Streams
    """Every way to read an httpx body (a stream, `iter_lines`, `read`) uses `iter_bytes`."""

    def begin(self, client: Any, /, *args: Any, **kwargs: Any) -> Exchange | None:
        options = kwargs["options"] if "options" in kwargs else args[1]
        endpoint = self.endpoints.get(options.url.partition("?")[0])
        if endpoint is None or options.method.lower() != "post":
            return None
        body = {**(pick(dict, options.json_data) or {}), **(options.extra_json or {})}
        model = pick(str, body, "model") or ""
        step = request_step(model, self.provider(client), str(client.base_url))
        return start_exchange(step, endpoint, body, bool(body.get("stream")), client)

    def respond(self, wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
        with guard:
            exchange = current_exchange()
            if exchange and exchange.client_id == id(client) and kwargs["response"].is_success:
                self._watch(kwargs["response"], exchange)
        return wrapped(*args, **kwargs)

    def _watch(self, response: Any, exchange: Exchange) -> None:
        if response.is_closed:
            exchange.whole_body = response.content
        else:
            self.bodies.watch(response, exchange, exchange.feed)
