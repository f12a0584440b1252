"""Reads the numbers in a text, and spells a number or a date in the other usual ways."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from agentotel.text.fields import Field
from agentotel.text.patterns import regex

_NUMBER = regex(r"\d{1,12}(?:\.\d{7,20}|(?:[.,]\d{1,6}){0,4})")
_AMOUNT = regex(
    rf"(?=[\d$€£¥₹])(?:[$€£¥₹][\s\xa0\u202f]?(?P<priced>{_NUMBER.pattern})"
    r"(?!\w|[.,]\d|[\s\xa0\u202f]?(?:m|b|tr)illion)"
    rf"|(?<![\w.,:/#$€£¥₹-])(?P<plain>{_NUMBER.pattern})"
    r"(?P<unit>[\s\xa0\u202f]?(?:[€£%]|(?:USD|EUR|GBP|CHF|euros?|dollars?)\b))?(?![\w:/-]|[.,]\d))"
    r"(?![千万萬亿億천만억])",
    re.ASCII,  # In Chinese, Japanese and Korean, no space parts a number from its unit.
)
# 12 450,75 is one number, where 12 450 may be two.
_SPACED = regex(
    r"\d(?<![\d.,]\d)\d{0,2}(?:[ \xa0\u202f]\d{3}){1,3}(?=,\d\d\b|\s?(?:[€₽]|zł|kr|Kč))"
)
# After these words a number is a name, not an amount.
_LABEL = regex(
    r"\b(?:call|dial|ext|extension|port|http|status|code|error|line|page|room|rfc|iso"
    r"|version|tls|python|node|java)[ :#]{1,2}$",
    re.IGNORECASE,
)
_FORECAST = regex(
    r"\b(?:would be (?:around|about|roughly)|estimate|forecast\w*|project(?:ed|ion))\b[^.\n]*$",
    re.I,
)
MONTHS = """january february march april may june july august september october november
    december""".split()
_ISO_DATE = regex(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:[t ][\d:.+z-]*)?")
_PLAIN_NUMBER = regex(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_TRIMMINGS = regex(r"^(?:https?://)?(?:www\.)?|^#|/$")
_CONTINENTAL = str.maketrans(",.", ".,")
_SMALL_COUNT = regex(r"(?<![\w.,:/#$€£¥₹-])(\d\d?)\**[ -]\**([^\W\d_]{3,})")
_NUMBER_WORDS = dict(
    zip("two three four five six seven eight nine ten".split(), range(2, 11), strict=True)
)
_COUNT = regex(
    rf"(?<![\w.,:/#$€£¥₹-])(?:\d{{1,3}}|{'|'.join(_NUMBER_WORDS)})(?=\**(?: [^\W\d]|\.?$))"
    r"(?! (?:[ap]\.?m|o'clock)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_COUNT_WORDS = {
    **_NUMBER_WORDS,
    **dict.fromkeys("twice both zwei zweimal dos deux dois duas 两 二つ".split(), 2),
    **dict.fromkeys("drei dreimal tres trois três 三".split(), 3),
}
_HOW_OFTEN = regex(
    rf"(?<![a-z])(?:{'|'.join(_COUNT_WORDS)})(?![a-z])"
    # A larger number is an amount or an id, unless it counts times.
    r"|(?<![\w.,:#$€£-])(?:\d(?= ?[^\W\d])(?! ?[ap]m\b|st\b|nd\b|rd\b|th\b)|\d{2,3}(?= times\b))",
)
_MAX_TEXT = 64 * 1024
_MAX_AMOUNTS = 40
_MOST_ROUNDING = 0.025


class Figure(NamedTuple):
    """A number as a text writes it."""

    text: str
    value: float
    slack: float
    """How far a number may be from it and still round to it."""

    @classmethod
    def parse(cls, text: str) -> "Figure":
        whole, decimals = _split(text)
        # 12.5 may stand for 12.48, but 12.00 is exact to the cent.
        places = len(decimals.rstrip("0")) or len(decimals)
        return cls(text, float(f"{whole}.{decimals}"), 0.5 * 10**-places)


def _split(text: str) -> tuple[str, str]:
    """Return the whole part and the decimals. 1,234.50 and 1.234,50 are the same number."""
    if text.isdecimal():
        return text, ""
    groups = text.replace(",", ".").split(".")
    points = text.count(".")
    commas = text.count(",")
    grouped = len(groups) == 1 or (len(groups[-1]) == 3 and (points > 1 > commas or not points))
    return ("".join(groups), "") if grouped else ("".join(groups[:-1]), groups[-1])


def numbers(text: str) -> list[float]:
    found = dict.fromkeys(_NUMBER.findall(text, 0, _MAX_TEXT))
    values = [
        float(number) if number.isdecimal() else Figure.parse(number).value for number in found
    ]
    # In compact JSON and CSV a comma parts two numbers.
    return values + [Figure.parse(part).value for n in found if "," in n for part in n.split(",")]


def amounts(text: str) -> list[Figure]:
    """Prices, percentages, decimals and large counts. Not years, dates, times or small counts."""
    found: dict[float, Figure] = {}
    text = _SPACED.sub(lambda spaced: "".join(spaced[0].split()), text[:8000])
    for match in _AMOUNT.finditer(text):
        if match["priced"] or match["unit"] or _is_amount(match["plain"], text, match.start()):
            figure = Figure.parse(match["priced"] or match["plain"])
            if figure.value:
                found.setdefault(figure.value, _as_rounded(figure))
    return list(found.values())[:_MAX_AMOUNTS]


def _as_rounded(figure: Figure) -> Figure:
    """A round number such as 48,000 may stand for 48,213."""
    if figure.value % 1000:
        return figure
    digits = f"{figure.value:.0f}"
    zeros = len(digits) - len(digits.rstrip("0"))
    return figure._replace(slack=min(0.5 * 10**zeros, figure.value * _MOST_ROUNDING))


def _is_amount(bare: str, text: str, at: int) -> bool:
    is_count = bare.isdecimal() and (float(bare) < 100 or is_year(float(bare)))
    is_version = bare.count(".") > 1
    return not (is_count or is_version or _LABEL.search(text, max(0, at - 12), at))


def is_year(value: float) -> bool:
    return 1900 <= value <= 2100 and value.is_integer()


def columns(fields: Iterable[Field]) -> list[list[float]]:
    """The numbers of each field that a result repeats, such as every item's price."""
    by_name: defaultdict[object, list[float]] = defaultdict(list)
    for field in fields:
        if not field.is_key and _NUMBER.fullmatch(field.text.lstrip("-")):
            by_name[_column_of(field)].append(Figure.parse(field.text.lstrip("-")).value)
    return list(by_name.values())


def _column_of(field: Field) -> object:
    if len(field.path) > 1 and all(isinstance(part, int) for part in field.path[-2:]):
        return field.path[-1]
    if field.name[:1].isdecimal():
        return field.path[:-1]  # The keys of a series are its days or years.
    return field.name


def counts(text: str) -> list[Figure]:
    """Return the small whole numbers of a text, in digits or in words, in their order."""
    found = _COUNT.findall(text[:_MAX_TEXT])
    return [Figure(count, _NUMBER_WORDS.get(count.lower()) or int(count), 0.5) for count in found]


def small_counts(text: str) -> list[tuple[Figure, str]]:
    """Return the whole numbers below 100 that count something, each with the word after it."""
    found = _SMALL_COUNT.findall(text[:_MAX_TEXT])
    return [(Figure.parse(count), unit.lower().removesuffix("s")) for count, unit in found]


def is_lone_number(fields: list[Field]) -> bool:
    """Whether a result is one number, as that of a query which counts is."""
    values = [field.text for field in fields if not field.is_key]
    return len(values) == 1 and values[0].isdecimal()


def is_contradicted(figure: Figure, text: str, source: str) -> bool:
    """Whether a source, in lower case, has a number after the same two words as the figure."""
    lead = text.partition(figure.text)[0][-60:].lower().rstrip("$€£¥₹* ").split()[-2:]
    if len(lead) < 2 or len("".join(lead)) < 7:
        return False
    return re.search(rf"{re.escape(' '.join(lead))}\W{{1,4}}\d", source) is not None


def is_forecast(figure: Figure, text: str) -> bool:
    return _FORECAST.search(text[: max(0, text.find(figure.text))][-60:]) is not None


def asks_for_several(request: str, times: int, arguments: str) -> bool:
    """Whether a request names a count that allows for making one call this many times.

    A number that the call passes on, such as an amount, is not a count of calls.
    """
    named = _HOW_OFTEN.findall(request[:2000].lower())
    counts = {_COUNT_WORDS.get(count) or int(count) for count in named}
    return any(times <= count for count in counts.difference(numbers(arguments)))


def as_number(folded: str) -> float | None:
    return float(folded) if _PLAIN_NUMBER.fullmatch(folded) else None


def spellings(folded: str) -> list[str]:
    """The ways to write a number, a date or a link. The given spelling comes first."""
    if date := _ISO_DATE.fullmatch(folded):
        others = _date_spellings(date[1], int(date[2]), int(date[3]))
    elif (number := as_number(folded)) is not None:
        others = _number_spellings(abs(number))
    else:
        others = [_TRIMMINGS.sub("", folded)]
    return [spelling for spelling in dict.fromkeys([folded, *others]) if spelling]


def _number_spellings(number: float) -> list[str]:
    if number.is_integer():
        english = [f"{number:.0f}", f"{number:,.0f}"]
    else:
        english = [f"{number}", f"{number:,}"]
        if round(number, 2) == number:
            english += [f"{number:.2f}", f"{number:,.2f}"]
    continental = [spelling.translate(_CONTINENTAL) for spelling in english]
    return english + continental


def _date_spellings(year: str, month: int, day: int) -> list[str]:
    suffix = "th" if 10 < day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    names = (MONTHS[month - 1], MONTHS[month - 1][:3])
    forms = ("{name} {day}", "{day} {name}", "{day} of {name}")
    days = (day, f"{day}{suffix}")
    written = [form.format(name=name, day=d) for name in names for d in days for form in forms]
    figures = [f"{year}-{month:02}-{day:02}", f"{year}/{month:02}/{day:02}"]
    for m, d in ((f"{month}", f"{day}"), (f"{month:02}", f"{day:02}")):
        figures += [f"{m}/{d}/{year}", f"{d}/{m}/{year}", f"{d}.{m}.{year}"]
    return figures + written
