"""What a model call costs at list prices, from the data that genai-prices bundles.

The data is loaded by `load`, or else for the first call that has token counts. Nothing is fetched.
"""

import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from agentotel.model.step import Step

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# Prices change at midnight, and off-peak hours begin on the half hour.
_PERIOD_SECONDS = 1800
_LONGEST_NAME = 256
_UNNAMED_PROVIDERS = ("", "unknown")
# Nobody runs these themselves, so behind a gateway they still cost what their maker asks.
_CLOSED_MODELS = re.compile(r"claude|gemini|gpt-\d")
# The units that every call is priced by, with the field of a step that counts each.
TOKEN_FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cached_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "cache_write_1h_tokens": "cache_write_1h_tokens",
}


class _Rates(NamedTuple):
    """US dollars a token, for a call with more than `above` input tokens."""

    above: int
    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float
    request: float


def load() -> None:
    """Loads the data and compiles its patterns, by looking up a model that nobody sells."""
    _find_model("", "", "-", "")


def cost_of(step: Step) -> float | None:
    """Return the cost in US dollars, or `None` when the price or a token count is unknown."""
    if step.billed_apart:
        return _cost_of_parts(step.billed_apart)
    read = step.input_tokens
    if read is None or (step.output_tokens is None and step.is_chat):
        return None
    wrote = step.output_tokens or 0
    cached = step.cached_tokens or 0
    stored = step.cache_write_tokens or 0
    stored_1h = min(step.cache_write_1h_tokens or 0, stored)
    if not (type(read) is type(wrote) is type(cached) is type(stored) is type(stored_1h) is int):
        return None
    if (read | wrote | cached | stored | stored_1h) <= 0:  # One is negative, or all are zero.
        return None
    # An input count that is below its cached part must have left that part out.
    fresh = read - cached - stored if read >= cached + stored else read
    period = step.start // 10**9 // _PERIOD_SECONDS
    for rates in _tiers(period, *_names(step)):
        if fresh + cached + stored > rates.above:
            total = fresh * rates.input + cached * rates.cache_read + wrote * rates.output
            total += (stored - stored_1h) * rates.cache_write + stored_1h * rates.cache_write_1h
            return round(total + rates.request, 12)
    return None


def cost_with_extras(step: Step, extras: dict[str, int]) -> float | None:
    """Prices a call that used a unit with a rate of its own, such as audio or a web search.

    `extras` are counts by genai-prices' unit. Any other call gets `None`, and needs `cost_of`.
    """
    used = {unit: count for unit, count in extras.items() if count > 0}
    model = _find_model(*map(str.lower, _names(step))) if used else None
    if model is None or step.output_tokens is None:
        return None
    rates = model.get_prices(datetime.fromtimestamp(step.start / 1e9, UTC))
    priced = {name.rpartition("_")[0] for name, rate in vars(rates).items() if rate is not None}
    if priced.isdisjoint(unit.removesuffix("_tokens") for unit in used):
        return None
    from genai_prices import Usage

    tokens = {unit: getattr(step, field) or 0 for unit, field in TOKEN_FIELDS.items()}
    try:
        return round(float(rates.calc_price(Usage(**tokens, **used))["total_price"]), 12)
    except ValueError:  # The counts contradict each other, or overlap in an unknown way.
        return None


def _cost_of_parts(parts: list[Step]) -> float | None:
    used = [part for part in parts if part.input_tokens or part.output_tokens]
    total = 0.0
    for part in used:
        cost = cost_of(part) if part.cost is None else part.cost
        if cost is None:
            return None
        total += cost
    return round(total, 12) if used else None


def _names(step: Step) -> tuple[str, ...]:
    return (
        (step.provider or "")[:_LONGEST_NAME],
        (step.server_address or "")[:_LONGEST_NAME],
        (step.name or "")[:_LONGEST_NAME],
        (step.response_model or "")[:_LONGEST_NAME],
    )


@lru_cache(maxsize=1024)
def _tiers(period: int, *names: str) -> list[_Rates]:
    """The highest tier is first. The library's own arithmetic is too slow for every call."""
    model = _find_model(*map(str.lower, names))
    if model is None:
        return []
    prices: Any = model.get_prices(datetime.fromtimestamp(period * _PERIOD_SECONDS, UTC))
    if prices.input_mtok is None:
        return []
    read = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    stored = prices.input_mtok if prices.cache_write_mtok is None else prices.cache_write_mtok
    stored_1h = getattr(prices, "cache_write_1h_mtok", None) or stored
    per_million = prices.input_mtok, read, stored, stored_1h, prices.output_mtok
    starts = {tier.start for price in per_million for tier in getattr(price, "tiers", ())}
    request = float(prices.requests_kcount or 0) / 1000
    return [
        _Rates._make([start, *(_in_tier(price, start) / 1e6 for price in per_million), request])
        for start in sorted({-1, *starts}, reverse=True)
    ]


def _in_tier(price: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price) or 0)


@lru_cache(maxsize=1024)
def _find_model(provider: str, host: str, asked: str, answered: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    sellers = get_snapshot().providers
    # A local server answers to any name. Bedrock's price depends on the profile that was asked for.
    stands_for_answer = answered.startswith(asked) or not answered
    names = [asked, answered] if answered in asked else [answered, asked * stands_for_answer]
    for name in filter(None, names):
        for seller, its_name in _offers(sellers, provider, host, name):
            if model := seller.find_model(its_name, all_providers=sellers):
                return model
    return None


def sellers_at(sellers: "list[Provider]", host: str) -> "list[Provider]":
    return [seller for seller in sellers if re.match(seller.api_pattern, f"https://{host}/")]


def _offers(
    sellers: "list[Provider]", provider: str, host: str, name: str
) -> "list[tuple[Provider, str]]":
    """Who may have sold the call, the likeliest first, each with its name for the model."""
    from genai_prices.data_snapshot import find_provider_by_id

    # Many sellers are reached through OpenAI's client, so the host says more than the provider.
    offers = [(seller, name) for seller in sellers_at(sellers, host)]
    spellings = provider.partition(".")[0].replace("_", "-"), provider
    if not offers:
        offers = [(s, name) for each in spellings if (s := find_provider_by_id(sellers, each))]
    bare = name.rpartition("/")[2]
    if provider in _UNNAMED_PROVIDERS or _CLOSED_MODELS.match(bare):
        offers += [(s, bare) for s in sellers if s.model_match and s.model_match.is_match(bare)]
    return offers
