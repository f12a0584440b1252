"""Shortens the arguments of a call to the part that tells them from another call's."""

from os.path import commonprefix
from typing import Any

from agentotel.analysis.history.calls import excerpt
from agentotel.model import jsontext

_LEAD = 30
_ABSENT = "(absent)"


def contrast(arguments: str, other: str, length: int) -> str:
    """Return short arguments whole, and of long ones only the values that `other` lacks."""
    if max(len(arguments), len(other)) <= length:
        return excerpt(arguments, length)
    own = _values(arguments)
    others = _values(other)
    paths = [path for path in own | others if own.get(path) != others.get(path)]
    if not paths:
        return excerpt(arguments, length)
    # Prose comes last, since it nearly always differs and would crowd out the rest.
    paths.sort(key=lambda path: len(own.get(path) or others[path]) > 2 * _LEAD)
    shown = []
    for path in paths:
        value = _near_difference(own.get(path, _ABSENT), others.get(path, _ABSENT))
        shown.append(f"{path}: {value}" if path else value)
    return excerpt(f"… {', '.join(shown)}", length)


def _values(arguments: str) -> dict[str, str]:
    parsed = jsontext.parse(arguments)
    if not isinstance(parsed, dict):
        return {"": arguments}
    return {path: _spelled(value) for path, value in jsontext.leaves(parsed)}


def _spelled(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return jsontext.dump(value)


def _near_difference(text: str, other: str) -> str:
    start = len(commonprefix([text, other])) - _LEAD  # noqa: RUF071
    if start > _LEAD:
        text = "…" + text[start:]
    return excerpt(text, 4 * _LEAD)
