"""Any Python value as text, in bounded time, without running the application's code."""

import dataclasses
import math
from collections import deque
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from types import MappingProxyType, SimpleNamespace
from typing import Any
from uuid import UUID

from agentotel.model import jsontext

MAX_CHARACTERS = 2**20
_MAX_VALUES = 10_000
_MAX_DEPTH = 32
_MAX_BITS = 4000
_RESERVES = 8
_RESERVE_VALUES = 256
_RESERVE_CHARACTERS = 4096
CUT = "…"
_CONTAINERS = (list, tuple, set, frozenset, deque)
_SPECIAL = (*_CONTAINERS, Enum, str, int, float, date, time, Decimal, UUID, PurePath, timedelta)


@lru_cache(256)
def _shown(kind: type) -> list[str]:
    return [field.name for field in dataclasses.fields(kind) if field.repr]


class Copier:
    """Copies values as plain data, within one budget."""

    __slots__ = ("characters", "cut", "opaque", "path", "reserves", "values")

    def __init__(self) -> None:
        self.characters = MAX_CHARACTERS
        self.values = _MAX_VALUES
        self.cut = False
        """Something did not fit."""
        self.opaque = False
        """Something was not data, and its type's name stands in its place."""
        self.path: set[int] = set()
        self.reserves = _RESERVES

    @property
    def is_full(self) -> bool:
        return self.values <= 0 or self.characters <= 0

    def text(self, value: Any) -> str:
        """A string as it is, and anything else as JSON."""
        plain = value if self.fits_as_it_is(value) else self.copy(value)
        return jsontext.well_formed(plain) if isinstance(plain, str) else jsontext.dump(plain)

    def fits_as_it_is(self, value: Any) -> bool:
        """Whether `copy` would change nothing. Finding that out takes a tenth of its time."""
        characters, values, level = self.characters, self.values - 1, [value]
        for _ in range(_MAX_DEPTH):
            below: list[Any] = []
            for item in level:
                kind = type(item)
                if kind is str:
                    characters -= len(item)
                elif kind is int:
                    if item.bit_length() >= _MAX_BITS:
                        return False
                elif kind is float:
                    if not math.isfinite(item):
                        return False
                elif kind is dict:
                    values -= 2 * len(item)
                    if values < 0:
                        return False
                    try:
                        characters -= len("".join(item))
                    except TypeError:  # A key is not text.
                        return False
                    if characters < 0:
                        return False
                    below += item.values()
                elif kind is list or kind is tuple:
                    values -= len(item)
                    if values < 0:
                        return False
                    below += item
                elif kind is not bool and item is not None:
                    return False
            if not below:
                if characters >= 0:
                    self.characters, self.values = characters, values
                return characters >= 0
            level = below
        return False

    def copy(self, value: Any, depth: int = 0) -> Any:
        # `isinstance` would ask a lazy proxy for its class, and so wake it.
        kind = type(value)
        self.values -= 1
        if kind is str:
            self.characters -= len(value)
            if self.characters >= 0:
                return value
            kept, self.characters = value[: len(value) + self.characters], 0
            return self._leave_out(kept + CUT)
        if value is None or kind is bool:
            return value
        if kind is int:
            return value if value.bit_length() < _MAX_BITS else self._name_only(kind)
        if kind is float:
            return value if math.isfinite(value) else f"<{value}>"
        if depth >= _MAX_DEPTH or id(value) in self.path:
            return self._name_only(kind)
        self.path.add(id(value))
        try:
            return self._copy_object(value, kind, depth + 1)
        except Exception:  # Another thread changed it, or a subclass misbehaves.
            return self._name_only(kind)
        finally:
            self.path.discard(id(value))

    def _copy_object(self, value: Any, kind: type, depth: int) -> Any:
        if issubclass(kind, dict):
            return self._copy_items(dict.items(value), depth)
        if not issubclass(kind, _SPECIAL):
            return self._copy_record(value, kind, depth)
        for container in _CONTAINERS:
            if issubclass(kind, container):
                return self._copy_list(container.__iter__(value), depth)
        if issubclass(kind, Enum):
            return self.copy(value.value, depth)
        for scalar in (str, int, float):
            if issubclass(kind, scalar):
                return self.copy(scalar.__getnewargs__(value)[0], depth)
        if issubclass(kind, date | time):
            return value.isoformat()
        if issubclass(kind, Decimal):
            return float(value) if value.is_finite() else f"<{value}>"
        return str(value)

    def _copy_record(self, value: Any, kind: type, depth: int) -> Any:
        if kind is MappingProxyType:
            return self._copy_items(value.items(), depth)
        if dataclasses.is_dataclass(kind):
            return self._copy_items([(name, getattr(value, name)) for name in _shown(kind)], depth)
        if kind is SimpleNamespace or hasattr(kind, "__pydantic_fields_set__"):
            extra = getattr(value, "__pydantic_extra__", None) or {}
            return self._copy_items((vars(value) | extra).items(), depth)
        # Not `repr`: that may run a query, consume a stream, raise or print a secret.
        return self._name_only(kind)

    def _copy_items(self, items: Any, depth: int) -> dict[str, Any]:
        copied = {}
        for key, item in items:
            if self.cut and depth <= 2 and self.is_full:
                self._draw_on_reserve()
            if self.values <= 0:
                copied[CUT] = self._leave_out(CUT)
                break
            copied[jsontext.as_text(self.copy(key, depth))] = self.copy(item, depth)
        return copied

    def _draw_on_reserve(self) -> None:
        """One huge field must not cost the small ones beside it, which a policy may read."""
        if self.reserves:
            self.reserves -= 1
            self.values = max(self.values, _RESERVE_VALUES)
            self.characters = max(self.characters, _RESERVE_CHARACTERS)

    def _copy_list(self, items: Any, depth: int) -> list[Any]:
        copied = []
        for item in items:
            if self.values <= 0:
                copied.append(self._leave_out(CUT))
                break
            copied.append(self.copy(item, depth))
        return copied

    def _leave_out(self, placeholder: str) -> str:
        self.cut = True
        return placeholder

    def _name_only(self, kind: type) -> str:
        self.opaque = True
        return f"<{kind.__name__}>"
