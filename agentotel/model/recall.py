"""Spares reading again the history that every model call repeats."""

from collections.abc import Callable
from typing import TypeVar

import orjson

from agentotel.model.memo import MAX_SIZE, Memo

Raw = TypeVar("Raw")
Read = TypeVar("Read")

# Recognising a longer message takes more time than reading it, which does not look into its text.
_LONGEST = 2048


def read_once(
    read: Callable[[Raw], Read], longest: int = _LONGEST, max_size: int = MAX_SIZE
) -> Callable[[Raw], Read]:
    """Equal JSON gives the same object, so do not change it."""
    known: Memo[bytes, Read] = Memo(max_size)

    def recall(message: Raw) -> Read:
        try:
            key = orjson.dumps(message, option=orjson.OPT_PASSTHROUGH_DATACLASS)
        except orjson.JSONEncodeError:
            return read(message)
        if len(key) > longest:
            return read(message)
        return known.get(key) or known.keep(key, read(message), 2 * len(key))

    return recall
