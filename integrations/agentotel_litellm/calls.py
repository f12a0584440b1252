"""LiteLLM's requests and responses, which are in OpenAI's formats whatever the provider."""

import json
import sys
from enum import Enum
from functools import partial
from typing import Any

import orjson
from pydantic import BaseModel

from agentotel.integration import (
    Endpoint,
    Exchange,
    Json,
    Streams,
    named_arguments,
    pick,
    request_step,
    start_exchange,
)

# LiteLLM's name for a provider, and that of the GenAI conventions where it differs.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "bedrock_converse": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "vertex_ai_beta": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_ROUTES = ("converse/", "invoke/", "responses/")


def begin(
    endpoint: Endpoint, positional: str, _: None, /, *args: Any, **kwargs: Any
) -> Exchange | None:
    if kwargs.get("acompletion") or kwargs.get("aresponses"):
        return None  # An async function is calling its plain form, which returns a coroutine.
    request = named_arguments(positional, args, kwargs)
    for key in ("messages", "input", "tools"):
        request[key] = _plain(request.get(key))
    provider, model = _provider_and_model(request)
    url = pick(str, request, "base_url") or pick(str, request, "api_base")
    step = request_step(model, _PROVIDERS.get(provider, provider) or None, url)
    return start_exchange(step, endpoint, request, bool(request.get("stream")))


def _provider_and_model(request: Json) -> tuple[str, str]:
    """LiteLLM's own function for this prints, raises, and logs in to some providers."""
    litellm = sys.modules["litellm"]
    model = pick(str, request, "model") or ""
    provider = pick(str, request, "custom_llm_provider") or ""
    prefix, slash, rest = model.partition("/")
    if slash and (prefix == provider or (not provider and prefix in litellm.provider_list)):
        provider = prefix
        model = rest
    for route in _ROUTES:
        model = model.removeprefix(route)
    listed = pick(str, litellm.model_cost.get(model), "litellm_provider") or ""
    return provider or listed.partition("-")[0], model


def watch(streams: Streams, response: Any, exchange: Exchange) -> None:
    if isinstance(response, BaseModel | dict):
        body = _plain(response)
        if pick(bool, getattr(response, "_hidden_params", None), "cache_hit"):
            body.pop("usage", None)  # No model was called, so nothing was billed.
        exchange.end_with(body)
    elif getattr(response, "custom_llm_provider", None) == "cached_response":
        streams.watch(response, exchange, partial(_add_cached_chunk, exchange))
    elif exchange.streamed:
        add_usage = partial(_add_usage, exchange, getattr(response, "chunks", []))
        streams.watch(response, exchange, partial(_add_chunk, exchange), add_usage)


def _add_chunk(exchange: Exchange, chunk: Any) -> None:
    exchange.add_event(_plain(chunk))


def _add_cached_chunk(exchange: Exchange, chunk: Any) -> None:
    exchange.add_event(_plain(chunk) | {"usage": None})


def _add_usage(exchange: Exchange, chunks: list[Any]) -> None:
    """LiteLLM keeps the provider's counts out of the stream, unless the application asked."""
    for chunk in reversed(chunks):
        usage = _plain(getattr(chunk, "usage", None))
        if pick(int, usage, "prompt_tokens"):
            exchange.add_event({"usage": usage})
            return


def _plain(value: Any) -> Any:
    """Turns models into dictionaries. Their own `model_dump` warns about LiteLLM's fields."""
    try:
        return orjson.loads(orjson.dumps(value, _fields))
    except orjson.JSONEncodeError:  # orjson refuses half an emoji, and keys that are not text.
        return json.loads(json.dumps(value, default=_fields, skipkeys=True))


def _fields(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return vars(value) | (value.model_extra or {})
    return value.value if isinstance(value, Enum) else None
