"""How a call's arguments differ from the reference's."""

import unicodedata
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

from agentotel.analysis.history.calls import Call
from agentotel.evaluation.references.tasks import ANY, ExpectedCall
from agentotel.text import numbers, tool_names


class Differences(NamedTuple):
    missing: list[str]
    unexpected: list[str]
    wrong: list[str]

    @property
    def size(self) -> int:
        return sum(map(len, self))


def compare(expected: ExpectedCall, call: Call) -> Differences:
    """An argument that is null, or at its schema's default, is the same as one left out."""
    if expected.arguments is None:
        return Differences([], [], [])
    defaults = _defaults(call)
    wanted = {k: v for k, v in expected.arguments.items() if v is not None}
    given = {k: v for k, v in (call.arguments or {}).items() if v is not None}
    missing = [k for k in wanted if k not in given and not _is_default(k, wanted[k], defaults)]
    extra = [k for k in given if k not in wanted and not _is_default(k, given[k], defaults)]
    wrong = [k for k in wanted if k in given and not same(wanted[k], given[k])]
    return Differences(missing, extra, [] if _reordered(wrong, wanted, given) else wrong)


def same(wanted: Any, given: Any) -> bool:
    """5, 5.0 and "5" are the same. Text must match, but for the space around it."""
    pending = [(wanted, given)]
    while pending:
        match pending.pop():
            case str(text), _ if text == ANY:
                pass
            case dict(left), dict(right):
                pending += [(left.get(key), right.get(key)) for key in left.keys() | right.keys()]
            case list(left), list(right) if len(left) == len(right):
                pending += zip(left, right, strict=True)
            case (dict() | list(), _) | (_, dict() | list()):
                return False
            case left, right if _scalar(left) != _scalar(right):
                return False
    return True


def _scalar(value: Any) -> Hashable:
    if value is None:
        return None
    text = unicodedata.normalize("NFC", str(value).strip())
    if isinstance(value, bool):
        return text.lower()
    number = numbers.as_number(text)
    return text if number is None else round(number, 9)


def _defaults(call: Call) -> dict[str, Any]:
    properties = call.spec and call.spec.parameters and call.spec.parameters.get("properties")
    declared = properties.items() if isinstance(properties, dict) else ()
    return {k: v["default"] for k, v in declared if isinstance(v, dict) and "default" in v}


def _is_default(key: str, value: Any, defaults: dict[str, Any]) -> bool:
    return key in defaults and same(value, defaults[key])


def _reordered(keys: list[str], wanted: dict[str, Any], given: dict[str, Any]) -> bool:
    """Lists of ids may come in any order, as long as those of one length stay paired."""
    lists = [k for k in wanted if tool_names.is_id_key(k) and isinstance(wanted[k], list)]
    if not keys or not set(keys) <= set(lists):
        return False
    for length in {len(wanted[key]) for key in keys}:
        paired = [key for key in lists if len(wanted[key]) == length]
        if not all(isinstance(given.get(k), list) and len(given[k]) == length for k in paired):
            return False
        left, right = (
            Counter(zip(*(map(_scalar, side[key]) for key in paired), strict=True))
            for side in (wanted, given)
        )
        if left != right:
            return False
    return True
