"""The fields that all of OpenAI's APIs have, though not always under one name."""

from agentotel.integration import Json, Step, pick, read_usage


def read_settings(step: Step, request: Json) -> None:
    step.temperature = pick(float, request, "temperature")
    step.top_p = pick(float, request, "top_p")
    step.max_tokens = (
        pick(int, request, "max_completion_tokens")
        or pick(int, request, "max_output_tokens")
        or pick(int, request, "max_tokens")
    )
    if pick(bool, pick(dict, request, "prompt_cache_options") or {}, "prewarm"):
        step.max_tokens = 0  # The request only fills the cache.


def read_totals(step: Step, response: Json) -> None:
    step.response_id = pick(str, response, "id") or None
    step.response_model = pick(str, response, "model") or None
    usage = pick(dict, response, "usage") or {}
    if not step.billed_apart:  # Otherwise this is a framework's copy of counts that we have.
        read_usage(step, usage, "chat" if "prompt_tokens" in usage else "responses")
