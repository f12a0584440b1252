"""The fields that all of OpenAI's APIs have, though not always under one name."""

from agentotel.integration import Json, Step, pick


def read_settings(step: Step, request: Json) -> None:
    step.temperature = pick(float, request, "temperature")
    step.top_p = pick(float, request, "top_p")
    step.max_tokens = (
        pick(int, request, "max_completion_tokens")
        or pick(int, request, "max_output_tokens")
        or pick(int, request, "max_tokens")
    )


def read_totals(step: Step, response: Json) -> None:
    step.response_id = pick(str, response, "id") or None
    step.response_model = pick(str, response, "model") or None
    usage = pick(dict, response, "usage") or {}
    read, wrote = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    # OpenAI's input count already includes what was cached.
    step.input_tokens = pick(int, usage, f"{read}_tokens")
    step.output_tokens = pick(int, usage, f"{wrote}_tokens")
    step.cached_tokens = pick(int, usage, f"{read}_tokens_details", "cached_tokens")
    step.cache_write_tokens = pick(int, usage, f"{read}_tokens_details", "cache_write_tokens")
