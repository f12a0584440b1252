"""The fields that all of OpenAI's APIs have, though not always under one name."""

from agentotel.integration import Json, Step, pick, read_usage

_TOKEN_LIMITS = ("max_completion_tokens", "max_output_tokens", "max_tokens")


def read_settings(step: Step, request: Json) -> None:
    if "temperature" in request:
        step.temperature = pick(float, request, "temperature")
    if "top_p" in request:
        step.top_p = pick(float, request, "top_p")
    for key in _TOKEN_LIMITS:
        if key in request and not step.max_tokens:
            step.max_tokens = pick(int, request, key)
    if "prompt_cache_options" in request and pick(bool, request, "prompt_cache_options", "prewarm"):
        step.max_tokens = 0  # The request only fills the cache.


def read_totals(step: Step, response: Json) -> None:
    step.response_id = pick(str, response, "id") or None
    step.response_model = pick(str, response, "model") or None
    usage = pick(dict, response, "usage") or {}
    if not step.billed_apart:  # Otherwise this is a framework's copy of counts that we have.
        read_usage(step, usage, "chat" if "prompt_tokens" in usage else "responses")
