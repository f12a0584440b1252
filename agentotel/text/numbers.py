"""The numbers in a text, and the simple arithmetic that leads from some to another."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations
from operator import mul
from typing import NamedTuple

from agentotel.text.fields import Field

_NUMBER = re.compile(r"\d{1,12}(?:[.,]\d{1,6}){0,4}")
_AMOUNT = re.compile(
    rf"(?=[\d$€£¥₹])(?:[$€£¥₹]\s?(?P<priced>{_NUMBER.pattern})(?!\w|[.,]\d|\s?(?:m|b|tr)illion)"
    rf"|(?<![\w.,:/#$€£¥₹-])(?P<plain>{_NUMBER.pattern})"
    r"(?P<unit>\s?(?:[€£%]|(?:USD|EUR|GBP|CHF|euros?|dollars?)\b))?(?![\w:/-]|\.\d))"
)
# 12 450,75 is one number, where 12 450 may be two.
_SPACED = re.compile(
    r"\d(?<![\d.,]\d)\d{0,2}(?:[ \xa0\u202f]\d{3}){1,3}(?=,\d\d\b|\s?(?:[€₽]|zł|kr|Kč))"
)
_SHORTHAND = re.compile(r"(?<![\w.])(\d{1,3}(?:\.\d{1,3})?)(k|m| million)\b", re.IGNORECASE)
# After these words a number is a name, not an amount.
_LABEL = re.compile(
    r"\b(?:call|dial|ext|extension|port|http|status|code|error|line|page|room|rfc|iso"
    r"|version|tls|python|node|java)[ :#]{1,2}$",
    re.IGNORECASE,
)
_FORECAST = re.compile(
    r"\b(?:would be (?:around|about|roughly)|estimate|forecast\w*|project(?:ed|ion))\b[^.\n]*$",
    re.I,
)
# A figure in one of these units may stand in its source in another.
_CONVERSIONS = {
    r"[kmgt]i?b": (1e3, 1e6, 1e9, 1e12, 2**10, 2**20, 2**30, 2**40),
    r"ms|milliseconds?|thousand|[mb]illion|kg|km|kwh": (1e3, 1e6, 1e9),
    r"s|sec\w*|min\w*|h|hours?|hrs?|days?|weeks?|months?|years?": (7, 12, 24, 60, 1e3, 3600, 86400),
    r"km|miles?|mph|feet|ft|m|met(?:er|re)s?|kg|lbs?|pounds": (1.609344, 3.28084, 2.20462),
}
_MAX_TEXT = 64 * 1024
_MAX_AMOUNTS = 40
_MAX_IN_PLAY = 60
_SHORT_COLUMN = 12
_SMALL = 31
"""Counts of days, people and items are seldom written as figures, and any of them may multiply."""


class Figure(NamedTuple):
    text: str
    value: float
    slack: float
    """How far a number may be from it and still round to it."""

    @classmethod
    def of(cls, text: str) -> "Figure":
        whole, decimals = (text, "") if text.isdecimal() else _split(text)
        # 12.5 may stand for 12.48, but 12.00 is exact to the cent.
        places = len(decimals.rstrip("0")) or len(decimals[:1]) * 2
        return cls(text, float(f"{whole}.{decimals}"), 0.5 * 10**-places)


def _split(text: str) -> tuple[str, str]:
    """1,234.50 and 1.234,50 are the same number."""
    groups = text.replace(",", ".").split(".")
    points, commas = text.count("."), text.count(",")
    grouped = len(groups) == 1 or (len(groups[-1]) == 3 and (points > 1 > commas or not points))
    return ("".join(groups), "") if grouped else ("".join(groups[:-1]), groups[-1])


def numbers(text: str) -> list[float]:
    found = dict.fromkeys(_NUMBER.findall(text, 0, _MAX_TEXT))
    values = [float(number) if number.isdecimal() else Figure.of(number).value for number in found]
    # In compact JSON and CSV a comma parts two numbers.
    return values + [Figure.of(part).value for n in found if "," in n for part in n.split(",")]


def amounts(text: str) -> list[Figure]:
    """Prices, percentages, decimals and large counts. Not years, dates, times or small counts."""
    found: dict[float, Figure] = {}
    text = _SPACED.sub(lambda spaced: "".join(spaced[0].split()), text[:8000])
    for match in _AMOUNT.finditer(text):
        if match["priced"] or match["unit"] or _is_amount(match["plain"], text, match.start()):
            figure = Figure.of(match["priced"] or match["plain"])
            if figure.value:
                found.setdefault(figure.value, figure)
    return list(found.values())[:_MAX_AMOUNTS]


def _is_amount(bare: str, text: str, at: int) -> bool:
    is_count = bare.isdecimal() and (float(bare) < 100 or is_year(float(bare)))
    is_version = bare.count(".") > 1
    return not (is_count or is_version or _LABEL.search(text, max(0, at - 12), at))


def is_year(value: float) -> bool:
    return 1900 <= value <= 2100 and value.is_integer()


def columns(fields: Iterable[Field]) -> list[list[float]]:
    """The numbers of each field that a result repeats, such as every item's price."""
    by_name: defaultdict[str, list[float]] = defaultdict(list)
    for field in fields:
        if not field.is_key and _NUMBER.fullmatch(field.text.lstrip("-")):
            by_name[field.name].append(Figure.of(field.text.lstrip("-")).value)
    return list(by_name.values())


class Pool:
    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted(set(values))

    def near(self, value: float, slack: float) -> float | None:
        at = bisect_left(self.values, value - slack - 1e-9)
        fits = at < len(self.values) and self.values[at] <= value + slack + 1e-9
        return self.values[at] if fits else None

    def has(self, value: float, slack: float) -> bool:
        return self.near(value, slack) is not None

    def adds_up_to(self, figure: Figure) -> bool:
        """By a sum or a difference of two."""
        goal = figure.value
        return any(self.has(abs(goal - a), 0.005) or self.has(goal + a, 0.005) for a in self.values)

    def multiplies_to(self, figure: Figure, factors: Iterable[float]) -> bool:
        """By one factor, or by taking, adding or removing it as a percentage."""
        goal, slack = figure.value, min(figure.slack, 0.05)
        for factor in filter(None, factors):
            rates = (factor / 100, 1 + factor / 100, 1 - factor / 100) if factor < 100 else ()
            for rate in (factor, 1 / factor, *rates):
                if rate > 0 and self.has(goal / rate, slack / rate):
                    return True
        return False

    def has_ratio(self, percentage: Figure) -> bool:
        shares = (percentage.value / 100, 1 + percentage.value / 100, 1 - percentage.value / 100)
        slack = percentage.slack / 100
        return any(self.has(a * share, a * slack) for a in self.values if a for share in shares)


def unexplained(
    unknown: list[Figure], talk: str, table: Callable[[], list[list[float]]]
) -> list[Figure]:
    """The figures that follow neither from the other numbers in the talk nor from a column."""
    open_values = {figure.value for figure in unknown}
    in_play = [number for number in numbers(talk) if number not in open_values][-_MAX_IN_PLAY:]
    in_play += [float(n) * (1e3 if by in "kK" else 1e6) for n, by in _SHORTHAND.findall(talk)[-8:]]
    left = list(unknown)
    # A total may come before its parts, so a second pass settles more.
    for figure in unknown * 2:
        if figure in left and (
            _follows_from_talk(figure, in_play, f"{figure.text}%" in talk)
            or any(_follows_from_column(figure, column, in_play) for column in table() if column)
            or _is_weighted_total(figure, table())
            or _is_restated(figure, talk, [*table(), in_play])
        ):
            left.remove(figure)
            in_play.append(figure.value)
    return left


def _is_weighted_total(figure: Figure, table: list[list[float]]) -> bool:
    """Each row's quantity times its price, added up."""
    pairs = combinations([column for column in table if len(column) > 1][:_SHORT_COLUMN], 2)
    totals = (sum(map(mul, a, b)) for a, b in pairs if len(a) == len(b))
    return any(abs(figure.value - total) <= figure.slack for total in totals)


def _is_restated(figure: Figure, talk: str, table: list[list[float]]) -> bool:
    """As a share or a change within a column, or in another unit."""
    units = re.findall(rf"(?<![\d.,]){re.escape(figure.text)} ?(%|°?[A-Za-z]+)", talk)
    unit = units[-1].lower() if units else ""
    if unit == "%":
        short = (column for column in table if 1 < len(column) <= _SHORT_COLUMN)
        return any(Pool([*column, sum(column)]).has_ratio(figure) for column in short)
    if unit == "days" and re.search(rf"\bin {figure.text} days|{figure.text} days ago", talk):
        return True  # Counted from today, which need be in no source.
    pool = Pool(value for column in table for value in column)
    if unit in ("°c", "°f"):
        signed = (figure.value, -figure.value)
        others = [v * 1.8 + 32 if unit == "°c" else (v - 32) / 1.8 for v in signed]
        return any(pool.has(abs(other), 2 * figure.slack) for other in others)
    factors = [f for names, some in _CONVERSIONS.items() if re.fullmatch(names, unit) for f in some]
    rates = (rate for factor in factors for rate in (factor, 1 / factor))
    return any(pool.has(figure.value * rate, figure.slack * rate) for rate in rates)


def is_forecast(figure: Figure, text: str) -> bool:
    return _FORECAST.search(text[: max(0, text.find(figure.text))][-60:]) is not None


def _follows_from_talk(figure: Figure, in_play: list[float], is_percentage: bool) -> bool:
    pool = Pool(in_play)
    parts = [value for value in dict.fromkeys(in_play) if value > _SMALL][-10:]
    return (
        pool.adds_up_to(figure)
        or pool.multiplies_to(figure, [*pool.values, 2, 3, 4])
        or _is_subtotal(figure.value, parts)
        or (is_percentage and pool.has_ratio(figure))
    )


def _follows_from_column(figure: Figure, column: list[float], in_play: list[float]) -> bool:
    totals = (sum(column), sum(column) / len(column), len(column))
    if any(abs(figure.value - total) <= figure.slack for total in totals):
        return True
    if len(column) > _SHORT_COLUMN:
        return False  # Among many numbers, some pair explains anything.
    pool, counts = Pool(column), {2, *(value for value in in_play if value <= _SMALL)}
    return (
        _is_subtotal(figure.value, column[:8])
        or pool.adds_up_to(figure)
        or pool.multiplies_to(figure, counts)
        or any(pool.has(figure.value / a, min(figure.slack, 0.05) / a) for a in in_play[-8:] if a)
        or any(pool.has(abs(figure.value + s * a), 0.005) for a in in_play[-8:] for s in (1, -1))
    )


def _is_subtotal(goal: float, values: list[float]) -> bool:
    cents = {0}
    for value in values:
        cents |= {total + round(value * 100) for total in cents}
    return round(goal * 100) in cents
