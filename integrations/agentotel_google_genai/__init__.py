"""Traces Google's Gen AI client, for the Gemini API and for Vertex AI.

Every calling style ends in one method of the client, with the request as it is sent.
"""

import re
from functools import partial
from typing import Any

from agentotel.integration import (
    Exchange,
    Integration,
    ModelCalls,
    Patches,
    Streams,
    request_step,
    start_exchange,
)
from agentotel_google_genai import functions, generate

_CLIENT = "google.genai._api_client"
_GENERATE = re.compile(r"/([^/]+):(?:generateContent|streamGenerateContent)")


def _begin(
    client: Any, /, http_request: Any, http_options: Any = None, stream: bool = False
) -> Exchange | None:
    path = _GENERATE.search(http_request.url)
    if path is None:
        return None
    provider = "gcp.vertex_ai" if client.vertexai else "gcp.gemini"
    step = request_step(path[1], provider, http_request.url)
    return start_exchange(step, generate.ENDPOINT, http_request.data, stream)


def _watch(streams: Streams, response: Any, exchange: Exchange) -> None:
    if exchange.streamed:
        streams.watch(response, exchange, exchange.add_event)
    else:
        exchange.whole_body = "".join(response.response_stream).encode()


def _apply(patches: Patches) -> None:
    calls = ModelCalls(_begin, partial(_watch, Streams(patches, "segments", "async_segments")))
    patches.wrap(_CLIENT, "BaseApiClient._request", calls.call)
    patches.wrap(_CLIENT, "BaseApiClient._async_request", calls.call_async)
    functions.trace_functions(patches)


integration = Integration(
    "google.genai",
    "google-genai",
    "1.30",
    "4",
    _apply,
    traces="model calls and automatic function calling",
    policy="enforced",
)
