"""Values with parts missing, and whether a condition can do without those parts."""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from agentotel.model import jsontext
from agentotel.model.run import UncheckedReason
from agentotel.policies.file.conditions import BINDING, MACRO, STRING, Unknown

CUT = "…"
"""Ends a string, a list or a map that was cut, and stands for a value that is not known."""
_STAND_IN = re.compile(r"<\w+>")
_SMALL_VALUE = 256
_SMALL_MAP = 32

_ITEM = "[item]"
_KEY = re.compile(r"""(?<=[\w)\]])\[\s*["']([A-Za-z_]\w*)["']\s*\]""")
_VARIABLE = re.compile(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()")
_HISTORY_CALL = re.compile(r"\b(calls|results?)\s*\(")
_SIZE = re.compile(r"(?<![\w.])size\s*\(\s*([\w.]+)\s*\)")
_NAME = re.compile(r"\b[A-Za-z_]\w*\b(?!\s*\()")
_THEN_FIELD = re.compile(r"\s*\.\s*\w+\b(?!\s*\()")
_THEN_ITERATION = re.compile(rf"\s*\.\s*(?:{MACRO}|size)\s*\(")
_PRESENCE = re.compile(r"\.\s*(\w+)\s*\)")


def has_gap(value: Any) -> bool:
    """Whether a value shows the marks that the SDK leaves for what it could not copy."""
    if isinstance(value, str):
        return value.endswith(CUT) or _STAND_IN.fullmatch(value) is not None
    if isinstance(value, dict):
        return any(map(has_gap, value)) or any(map(has_gap, value.values()))
    return isinstance(value, list) and any(map(has_gap, value))


def lacks(fields: Mapping[str, Any], name: str) -> bool:
    """Whether a field is incomplete, or may be among those that were cut off."""
    return has_gap(fields[name]) if name in fields else any(map(has_gap, fields))


def without_bulk(value: Any) -> Any:
    """A value's small fields, with a gap for each of the others."""
    if len(jsontext.as_text(value)) <= _SMALL_VALUE:
        return value
    if not isinstance(value, dict):
        return CUT
    kept = {}
    for name, field in islice(value.items(), _SMALL_MAP):
        if len(name) <= _SMALL_VALUE:
            kept[name] = field if len(jsontext.as_text(field)) <= _SMALL_VALUE else CUT
    if len(kept) < len(value):
        kept[CUT] = CUT
    return kept


class Needs:
    """How a condition uses each name that it mentions. In doubt, it needs the whole value.

    CEL has no unknown value. But reading a missing field is an error, so a gap can be left out of
    a map whose fields the condition only reads by name.
    """

    def __init__(self, text: str, definitions: Mapping[str, str]) -> None:
        text = _plain(text)
        for name, definition in reversed(list(definitions.items())):
            text = _written_out(text, name, _plain(definition))
        text = _SIZE.sub(r"\1.size()", _without_history_arguments(text))
        items = {name for _, name in BINDING.findall(text)}
        text = BINDING.sub(r"\1", text)
        self._whole: set[str] = set()
        self._iterated: set[str] = set()
        self._tested = set(_PRESENCE.findall(text)) if re.search(r"\bhas\b", text) else set()
        for found in _NAME.finditer(text):
            names = {found[0], _ITEM} if found[0] in items else {found[0]}
            if _THEN_ITERATION.match(text, found.end()):
                self._iterated |= names
            elif not _THEN_FIELD.match(text, found.end()):
                self._whole |= names
        if re.search(r"\)\s*\[", text):
            self._whole.add(_ITEM)

    def known_part(self, value: Any, name: str) -> Any:
        """The value without its gaps. Raises `Unknown` if the condition could tell."""
        if not has_gap(value):
            return value
        if name not in self._whole:
            if isinstance(value, list):
                return [self.known_part(item, _ITEM) for item in value]
            if isinstance(value, dict) and name not in self._iterated:
                return self._known_fields(value)
        raise Unknown(UncheckedReason.PARTIAL)

    def _known_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        known = {}
        for name, field in fields.items():
            try:
                known[name] = self.known_part(field, name)
            except Unknown:
                continue
        if any(lacks(fields, name) for name in self._tested - known.keys()):
            raise Unknown(UncheckedReason.PARTIAL)
        return known


def _plain(text: str) -> str:
    """Writes `a['b']` as `a.b`, and empties the other strings."""
    return re.sub(STRING, "''", _KEY.sub(r".\1", text))


def _written_out(text: str, name: str, definition: str) -> str:
    return _VARIABLE.sub(lambda found: definition if found[0] == name else found[0], text)


def _without_history_arguments(text: str) -> str:
    """Turns `result(a, b).total` into `result.total; a, b`."""
    while found := _HISTORY_CALL.search(text):
        end = found.end()
        depth = 1
        while depth and end < len(text):
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        text = f"{text[: found.end(1)]}{text[end:]}; {text[found.end() : end - 1]}"
    return text
