"""Finds a value in one source, and says how good the match is."""

from collections.abc import Iterator
from typing import NamedTuple

from agentotel.analysis.history.sources import TOOL_ORIGINS, Origin, Source, contains
from agentotel.model.attribution import Basis
from agentotel.text import english, fields, numbers, tool_names
from agentotel.text.fields import Field
from agentotel.text.patterns import regex

# Sources that are their own basis. In the others, it depends on where in the text a value stands.
PLAIN_BASES = {origin: Basis(origin) for origin in Origin if origin not in TOOL_ORIGINS}
_FLOAT_NOISE = 1e-5
_SMALL = 100
_SHORT_CODE = 3
_CONTEXT = 30
_MAX_MENTIONS = 16
_NUMBER = regex(r"(?<![A-Za-z\d.])\d{1,3}(?:,\d{3})+(?:\.\d+)?|(?<![A-Za-z\d.])\d+(?:\.\d+)?")
_DECIMALS = regex(r"\.\d*[1-9]")
_SAME_QUANTITY = (
    english.stems("amount price total cost fee balance sum value charge due paid refund"),
    english.stems("quantity qty count number num n units"),
)


class Lineage(NamedTuple):
    """A value's basis, with the source and the field that hold it."""

    basis: Basis
    source: Source | None = None
    field: Field | None = None
    spelling: str = ""
    """The value as the source writes it, in lower case."""
    weak: bool = False
    """The match may be a coincidence."""


def is_small(spelling: str) -> bool:
    """Whether a value is a number that many texts hold by chance."""
    number = numbers.as_number(spelling)
    return number is not None and number.is_integer() and abs(number) < _SMALL


def mentions(lowered: str, spelling: str) -> Iterator[int]:
    """Yield each offset at which a text holds a value as a whole."""
    is_number = numbers.as_number(spelling) is not None
    # A small number in a date, a time or a range is only a part of it.
    joiners = ".-/:" if is_small(spelling) else "."
    at = lowered.find(spelling)
    while at >= 0 and spelling:
        end = at + len(spelling)
        is_whole = contains(lowered[max(0, at - 1) : end + 1], spelling)
        if is_whole and not (is_number and _is_joined(lowered, at, end, joiners)):
            yield at
        at = lowered.find(spelling, end)


def _is_joined(text: str, start: int, end: int, joiners: str) -> bool:
    if start > 1 and text[start - 1] in joiners and text[start - 2].isdigit():
        return True
    if text[end : end + 1] == ".":
        return _DECIMALS.match(text, end) is not None
    return text[end + 1 : end + 2].isdigit() and text[end] in joiners


def locate(source: Source, spelling: str, key: str = "") -> Lineage | None:
    """Find a value in a source. `key` names the argument that took the value."""
    if source.origin in PLAIN_BASES:
        return _in_text(source, None, spelling, key)
    holders = fields.holding(source.text, source.fields, spelling)
    holders = [field for field in holders if _holds(field.text.lower(), spelling)]
    if not holders:
        # A value that spans fields, or has escapes, is only in the text as a whole.
        return _in_text(source, None, spelling, key)
    holders.sort(key=lambda field: len(field.text))
    if fields.is_free_text(holders[0], spelling):
        return _in_text(source, holders[0], spelling, key)
    if not is_small(spelling):
        return Lineage(Basis.FIELD, source, holders[0], spelling)
    for field in holders[:_MAX_MENTIONS]:
        if not fields.is_free_text(field, spelling) and _fits(field, key):
            return Lineage(Basis.FIELD, source, field, spelling)
    if key and sum(not field.is_key for field in source.fields) > 1:
        return None
    return Lineage(Basis.FIELD, source, holders[0], spelling, weak=True)


def locate_near(source: Source, number: float, slack: float, key: str = "") -> Lineage | None:
    """Find a number that differs from the given one only by rounding."""
    if not source.numbers.has(number, slack + _FLOAT_NOISE):
        return None
    for spelling in dict.fromkeys(_NUMBER.findall(source.folded)):
        is_near = abs(float(spelling.replace(",", "")) - number) <= slack + _FLOAT_NOISE
        if is_near and (found := locate(source, spelling, key)):
            return found
    return None


def _holds(lowered: str, spelling: str) -> bool:
    return next(mentions(lowered, spelling), None) is not None


def _fits(field: Field, key: str) -> bool:
    """Whether a field's name says that it holds what the argument asks for."""
    wanted = _stems(key)
    named = _stems(field.name)
    if wanted & named or (field.is_key and tool_names.is_id_key(key)):
        return True
    return any(wanted & family and named & family for family in _SAME_QUANTITY)


def _stems(name: str) -> set[str]:
    return set(map(english.stem, tool_names.words(name)))


def _in_text(source: Source, field: Field | None, spelling: str, key: str) -> Lineage | None:
    at = next(mentions(source.folded, spelling), None)
    if at is None:
        return None
    weak = False
    if is_small(spelling):
        around = source.folded[max(0, at - _CONTEXT) : at + _CONTEXT]
        weak = english.stems(around).isdisjoint(_stems(key))
    elif len(spelling) <= _SHORT_CODE and spelling.isalpha() and spelling.isascii():
        weak = not contains(source.text, spelling.upper())  # The word "sea" is not the code SEA.
    basis = Basis.DOCUMENT if source.origin is Origin.DOCUMENT else Basis.FREE_TEXT
    return Lineage(PLAIN_BASES.get(source.origin, basis), source, field, spelling, weak)
