"""Content is held as text, JSON where it has structure."""

from collections.abc import Iterator
from typing import Any

import orjson

_MAY_START = frozenset('{["-0123456789tfn \t\r\n')


def well_formed(text: str) -> str:
    """Replace lone surrogates, which neither JSON nor protobuf can encode."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def dump(value: Any) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        # orjson refuses lone surrogates, integers past 64 bits and a span's bytes values.
        import json

        return well_formed(
            json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
        )


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else dump(value)


def parse(text: str | None) -> Any:
    """The value that `text` spells in JSON, or `text` itself when it is not JSON."""
    if not text or text[0] not in _MAY_START:  # An exception costs as much as parsing.
        return text
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def leaves(document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each innermost value in order, with a path such as `items[0].id`."""
    pending = list(reversed(document.items()))
    while pending:
        path, value = pending.pop()
        if value and isinstance(value, dict):
            pending += [(f"{path}.{key}", item) for key, item in reversed(value.items())]
        elif value and isinstance(value, list):
            pending += [(f"{path}[{i}]", value[i]) for i in reversed(range(len(value)))]
        else:
            yield path, value
