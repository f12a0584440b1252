"""Content is held as text, JSON where it has structure."""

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
