"""The simple arithmetic that leads from known numbers to a figure in an answer."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import combinations, pairwise
from operator import mul

from agentotel.text.numbers import Figure, numbers
from agentotel.text.patterns import regex

_SHORTHAND = regex(r"(?<![\w.])(\d{1,3}(?:\.\d{1,3})?)(k|m| million)\b", re.IGNORECASE)
_FIGURE_START = regex(r"(?<![\d.,])")
_UNIT = regex(r" ?(%|°?[A-Za-z]+)")
# A figure in one of these units may stand in its source in another.
_CONVERSIONS = {
    r"[kmgt]i?b": (1e3, 1e6, 1e9, 1e12, 2**10, 2**20, 2**30, 2**40),
    r"ms|milliseconds?|thousand|[mb]illion|kg|km|kwh": (1e3, 1e6, 1e9),
    r"s|sec\w*|min\w*|h|hours?|hrs?|days?|weeks?|months?|years?": (7, 12, 24, 60, 1e3, 3600, 86400),
    r"km|miles?|mph|feet|ft|m|met(?:er|re)s?|kg|lbs?|pounds": (1.609344, 3.28084, 2.20462),
    r"miles?": (1609.344,),
}
_MAX_KNOWN = 60
_SHORT_COLUMN = 12
_SMALL = 31
"""Counts of days, people and items are seldom written as figures, and any of them may multiply."""


class Pool:
    """A sorted set of numbers, to be searched with a tolerance."""

    def __init__(self, values: Iterable[float]) -> None:
        self.values = sorted(set(values))

    def near(self, value: float, slack: float) -> float | None:
        at = bisect_left(self.values, value - slack - 1e-9)
        fits = at < len(self.values) and self.values[at] <= value + slack + 1e-9
        return self.values[at] if fits else None

    def has(self, value: float, slack: float) -> bool:
        return self.near(value, slack) is not None

    def adds_up_to(self, figure: Figure) -> bool:
        """Whether the figure is the sum or the difference of two numbers."""
        goal = figure.value
        return any(self.has(abs(goal - a), 0.005) or self.has(goal + a, 0.005) for a in self.values)

    def multiplies_to(self, figure: Figure, factors: Iterable[float]) -> bool:
        """Whether a number gives the figure with one factor, which may be a percentage."""
        slack = min(figure.slack, 0.05)
        for factor in filter(None, factors):
            rates = (factor / 100, 1 + factor / 100, 1 - factor / 100) if factor < 100 else ()
            for rate in (factor, 1 / factor, *rates):
                if rate > 0 and self.has(figure.value / rate, slack / rate):
                    return True
        return False

    def has_ratio(self, percentage: Figure) -> bool:
        shares = (percentage.value / 100, 1 + percentage.value / 100, 1 - percentage.value / 100)
        slack = percentage.slack / 100
        return any(self.has(a * share, a * slack) for a in self.values if a for share in shares)


def unexplained(
    unknown: list[Figure], dialogue: str, table: Callable[[], list[list[float]]]
) -> list[Figure]:
    """The figures that follow neither from the other numbers in the dialogue nor from a column."""
    open_values = {figure.value for figure in unknown}
    known = [number for number in numbers(dialogue) if number not in open_values][-_MAX_KNOWN:]
    for digits, suffix in _SHORTHAND.findall(dialogue)[-8:]:
        factor = 1e3 if suffix in "kK" else 1e6
        known.append(float(digits) * factor)
    left = list(unknown)
    known_when_tried: dict[Figure, int] = {}
    # A total may come before its parts, so a second pass settles more, if more is known by then.
    for figure in unknown * 2:
        if figure not in left or known_when_tried.get(figure) == len(known):
            continue
        known_when_tried[figure] = len(known)
        if (
            _follows_from_dialogue(figure, known, f"{figure.text}%" in dialogue)
            or any(_follows_from_column(figure, column, known) for column in table() if column)
            or any(_follows_from_cents(figure, column) for column in table() if column)
            or any(_compares_rows(figure, column) for column in table()[:-1] if len(column) > 1)
            or _is_weighted_total(figure, table())
            or _is_restated(figure, dialogue, [*table(), known])
        ):
            left.remove(figure)
            known.append(figure.value)
    return left


def _is_weighted_total(figure: Figure, table: list[list[float]]) -> bool:
    """Whether the figure is the sum of each row's quantity times its price."""
    pairs = combinations([column for column in table if len(column) > 1][:_SHORT_COLUMN], 2)
    totals = (sum(map(mul, a, b)) for a, b in pairs if len(a) == len(b))
    return any(abs(figure.value - total) <= figure.slack for total in totals)


def _is_restated(figure: Figure, dialogue: str, table: list[list[float]]) -> bool:
    """Whether the figure is a share or a change within a column, or a number in another unit."""
    unit = _unit(figure, dialogue)
    if unit == "%":
        short = (column for column in table if 1 < len(column) <= _SHORT_COLUMN)
        return any(Pool([*column, sum(column)]).has_ratio(figure) for column in short)
    if unit == "days" and re.search(rf"\bin {figure.text} days|{figure.text} days ago", dialogue):
        return True  # Counted from today, which need be in no source.
    return is_converted(figure, dialogue, Pool(value for column in table for value in column))


def _unit(figure: Figure, text: str) -> str:
    """Return the unit that last follows the figure. A pattern for each would be slow to compile."""
    at = text.rfind(figure.text)
    while at >= 0:
        end = at + len(figure.text)
        if _FIGURE_START.match(text, at) and (unit := _UNIT.match(text, end)):
            return unit[1].lower()
        at = text.rfind(figure.text, 0, end - 1)
    return ""


def is_converted(figure: Figure, text: str, pool: Pool) -> bool:
    """Whether the figure, with the unit that it has in the text, is a number in another unit."""
    unit = _unit(figure, text)
    if unit in ("°c", "°f"):
        signed = (figure.value, -figure.value)
        others = [v * 1.8 + 32 if unit == "°c" else (v - 32) / 1.8 for v in signed]
        return any(pool.has(abs(other), 2 * figure.slack) for other in others)
    factors = [f for names, some in _CONVERSIONS.items() if re.fullmatch(names, unit) for f in some]
    rates = (rate for factor in factors for rate in (factor, 1 / factor))
    return any(pool.has(figure.value * rate, figure.slack * rate) for rate in rates)


def _follows_from_dialogue(figure: Figure, known: list[float], is_percentage: bool) -> bool:
    pool = Pool(known)
    parts = [value for value in dict.fromkeys(known) if value > _SMALL][-10:]
    return (
        pool.adds_up_to(figure)
        or pool.multiplies_to(figure, [*pool.values, 2, 3, 4])
        or _is_subtotal(figure.value, parts)
        or (is_percentage and pool.has_ratio(figure))
    )


def _follows_from_column(figure: Figure, column: list[float], known: list[float]) -> bool:
    totals = (sum(column), sum(column) / len(column), len(column))
    if any(abs(figure.value - total) <= figure.slack for total in totals):
        return True
    if len(column) > _SHORT_COLUMN:
        return False  # Among many numbers, some pair explains anything.
    pool = Pool(column)
    counts = {2, *(value for value in known if value <= _SMALL)}
    return (
        _is_subtotal(figure.value, column[:8])
        or pool.adds_up_to(figure)
        or pool.multiplies_to(figure, counts)
        or any(pool.has(figure.value / a, min(figure.slack, 0.05) / a) for a in known[-8:] if a)
        or any(pool.has(abs(figure.value + s * a), 0.005) for a in known[-8:] for s in (1, -1))
    )


def _compares_rows(figure: Figure, column: list[float]) -> bool:
    """Whether the figure is a row's share, or the change between neighbours, ends or extremes."""
    total = sum(column)
    column = column[:_MAX_KNOWN] + column[_MAX_KNOWN:][-2:]
    changes = [100 * value / total for value in column if total]
    for a, b in [*pairwise(column), (column[0], column[-1]), (min(column), max(column))]:
        changes.append(abs(a - b))
        changes += [100 * abs(a - b) / base for base in (a, b) if base]
    # So many candidates would explain any whole number by chance.
    slack = min(figure.slack, 0.05)
    return Pool(changes).has(figure.value, slack)


def _follows_from_cents(figure: Figure, column: list[float]) -> bool:
    """Whether the figure is the total of a column of cents, or a difference within it."""
    cents = Figure(figure.text, figure.value * 100, figure.slack * 100)
    if abs(cents.value - sum(column)) <= cents.slack:
        return True
    return len(column) <= _SHORT_COLUMN and Pool(column).adds_up_to(cents)


def _is_subtotal(goal: float, values: list[float]) -> bool:
    cents = {0}
    for value in values:
        cents |= {total + round(value * 100) for total in cents}
    return round(goal * 100) in cents
