"""Keeps an exported value under the size that backends accept."""

from typing import Any

from agentotel.model import jsontext

MAX_VALUE_BYTES = 256 * 1024


def cap(text: str) -> str:
    """JSON stays JSON: its longest strings and lists are shortened until it fits."""
    if len(text) * 4 <= MAX_VALUE_BYTES or len(text.encode()) <= MAX_VALUE_BYTES:
        return text
    value = jsontext.parse(text)
    if not isinstance(value, dict | list):
        return text.encode()[: MAX_VALUE_BYTES - 3].decode(errors="ignore") + "…"
    # From the shortest up, so that the work goes by the cap and not by the value's size.
    fitting, length = "[]" if isinstance(value, list) else "{}", 2
    while length < MAX_VALUE_BYTES:
        longer = jsontext.dump(_shorten(value, length))
        if len(longer.encode()) > MAX_VALUE_BYTES:
            break
        fitting, length = longer, length * 4
    return fitting


def _shorten(value: Any, length: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= max(length, 64) else value[: max(length, 64)] + "…"
    if isinstance(value, list):
        # The newest messages are at the end, and the request is at the start.
        kept = value if len(value) <= 2 * length else value[:length] + value[-length:]
        return [_shorten(item, length) for item in kept]
    if isinstance(value, dict):
        items = list(value.items())[: max(length, 8)]
        return {_shorten(key, length): _shorten(item, length) for key, item in items}
    return value
