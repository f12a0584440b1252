"""Reads the token counts that a provider reports, by the field lists that genai-prices bundles."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

from agentotel.model import prices
from agentotel.model.step import Step

UsageFormat = Literal["chat", "responses", "anthropic", "gemini", "converse"]
"""OpenAI's Chat Completions or Responses, Anthropic's Messages, Gemini, or Bedrock's Converse."""
# By the first key of a path in the reported usage: the rest of it, and the unit that it adds to.
_Fields = dict[str, list[tuple[tuple[Any, ...], str]]]

# Who defined each format, and genai-prices' name for it there.
_STANDARDS = {
    "chat": ("openai", "chat"),
    "responses": ("openai", "responses"),
    "anthropic": ("anthropic", "default"),
    "gemini": ("google", "default"),
    "converse": ("aws", "default"),
}
# Cache counts that sellers and gateways put at the top of another format's usage.
_OTHER_CACHE_FIELDS = {
    "cached_tokens": "cache_read_tokens",
    "prompt_cache_hit_tokens": "cache_read_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}
_REASONING = re.compile(r"reasoning|thought|thinking")


def read_usage(step: Step, usage: Mapping[str, Any], usage_format: UsageFormat) -> None:
    """Sets a model call's token counts. The call's server and model must already be on it."""
    if not usage:
        return
    counts: dict[str, int] = {}
    for fields in _field_lists(step.server_address or "", usage_format):
        counts |= _count(usage, fields)
    for name, unit in _OTHER_CACHE_FIELDS.items():
        if name in usage and type(usage[name]) is int and not counts.get(unit):
            counts[unit] = usage[name]
    for unit, field in prices.TOKEN_FIELDS.items():
        setattr(step, field, counts.pop(unit, None))
    step.cache_write_1h_tokens = step.cache_write_1h_tokens or None
    reasoning = counts.get("output_reasoning_tokens") or reasoning_tokens(usage)
    add_uncounted_tokens(step, usage.get("total_tokens"), reasoning)
    step.cost = prices.cost_with_extras(step, counts) if any(counts.values()) else None


def reasoning_tokens(usage: Mapping[str, Any]) -> int:
    """Providers have several names for this count, at the top or among the details."""
    found = 0
    for name, value in usage.items():
        if isinstance(value, dict):
            found = max(found, reasoning_tokens(value))
        elif type(value) is int and value > found and _names_reasoning(name):
            found = value
    return found


@lru_cache(maxsize=256)
def _names_reasoning(name: str) -> bool:
    return bool(_REASONING.search(name))


def add_uncounted_tokens(step: Step, total: object, reasoning: int) -> None:
    """Notes the reasoning tokens, and adds those or the cache's where a count leaves them out."""
    step.reasoning_tokens = reasoning or None
    if step.input_tokens is None or step.output_tokens is None:
        return
    uncounted = total - step.input_tokens - step.output_tokens if isinstance(total, int) else 0
    cache = (step.cached_tokens or 0) + (step.cache_write_tokens or 0)
    if 0 < cache <= uncounted and uncounted - cache in (0, reasoning) and uncounted != reasoning:
        step.input_tokens += cache
        uncounted -= cache
    if uncounted > 0:
        step.output_tokens += uncounted
    elif reasoning > step.output_tokens:
        step.output_tokens += reasoning


def add_up(step: Step, parts: list[Step]) -> None:
    """Makes a call's token counts the sum of its parts, each of which is priced alone."""
    step.billed_apart = parts
    step.cost = None
    for field in (*prices.TOKEN_FIELDS.values(), "reasoning_tokens"):
        counts = [count for part in parts if (count := getattr(part, field)) is not None]
        setattr(step, field, sum(counts) if counts else None)


def _count(usage: Mapping[str, Any], fields: _Fields) -> dict[str, int]:
    """The library's own reader refuses the partial usage of a stream that broke off."""
    counts: dict[str, int] = {}
    for name, reported in usage.items():
        for path, unit in fields.get(name, ()):
            value = reported
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            if type(value) is int:
                counts[unit] = counts.get(unit, 0) + value
    return counts


@lru_cache(maxsize=256)
def _field_lists(host: str, usage_format: UsageFormat) -> list[_Fields]:
    """The format's standard fields come first, then the seller's own, which override them."""
    from genai_prices.data_snapshot import get_snapshot

    sellers = get_snapshot().providers
    author, flavor = _STANDARDS[usage_format]
    standard = _fields(next(seller for seller in sellers if seller.id == author), flavor)
    for seller in prices.sellers_at(sellers, host):
        own = _fields(seller, usage_format) or _fields(seller, "default")
        if own != standard and _input_path(own) == _input_path(standard):
            return [standard, own]
    return [standard]


def _fields(seller: Any, flavor: str) -> _Fields:
    fields: _Fields = {}
    for extractor in seller.extractors or ():
        if extractor.api_flavor == flavor and extractor.root in ("usage", "usageMetadata"):
            for mapping in extractor.mappings:
                path = (mapping.path,) if isinstance(mapping.path, str) else tuple(mapping.path)
                if all(isinstance(key, str) for key in path):
                    fields.setdefault(path[0], []).append((path[1:], mapping.dest))
    return fields


def _input_path(fields: _Fields) -> list[tuple[Any, ...]]:
    """Where the input count is tells the formats apart."""
    return [
        (name, *path) for name in fields for path, unit in fields[name] if unit == "input_tokens"
    ]
