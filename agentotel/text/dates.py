"""Reads the days that a text names, and tells whether one follows from others."""

import re
from datetime import date, timedelta

from agentotel.model.cache import Memo
from agentotel.model.lazy import lazy
from agentotel.text.numbers import MONTHS
from agentotel.text.patterns import regex

_MONTH = "|".join(f"{month[:3]}(?:{month[3:]})?" for month in MONTHS)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = [
    regex(form, re.IGNORECASE)
    for form in (
        r"(?<!\d)\d{4}[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?!\d)",
        rf"\b(?=[adfjmnos])(?P<month>{_MONTH})\.?\s+{_DAY}\b",
        rf"\b{_DAY}[\s-]+(?:of )?(?P<month>{_MONTH})\b",
        r"(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]",
    )
]
# Dates that this module does not read: in figures alone, or as seconds since 1970.
_OTHER_FORMS = regex(r"\b(?:\d\d?[./]\d\d?[./]\d{2,4}|1\d{9}(?:\d{3})?|20\d{6})\b")
_SPAN = regex(r"\b(\d{1,3})(?: ?(?:-|to) ?(\d{1,3}))?[ -](business |working )?(day|week)s?\b")
_STAMP = regex(r"20\d\d(0[1-9]|1[0-2])([0-3]\d)")
_YEAR_NUMBER = regex(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")
# With one of these in the sources, the answer may have had to work its date out.
_RELATIVE = regex(
    r"day|week|month|quarter|year|annual|decade|centur|hour|night|tomorrow|\bnext\b|\b[qh][1-4]\b"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun)\b(?!,? \d)"
    rf"|(?<!\d )\b(?:{_MONTH})\b(?!\.? \d)",
    re.IGNORECASE,
)
# A small number that is no part of a date, a time or an id may be a term, in whatever unit.
_TERM = regex(r"(?:(?<![\w.:/-])|(?<=\b[pP]))\d{1,3}(?![\d:/-]|\.\d)")
_MONTH_NUMBERS = {month[:3]: number for number, month in enumerate(MONTHS, 1)}
# Years are often left out, so all days are put in one leap year.
_YEAR = 2000
_WEEK = 7
_Span = tuple[str, str, str, str]
"""The groups of `_SPAN`."""


def days(text: str) -> dict[date, str]:
    """Return the days in a text, each with its spelling."""
    found = {}
    for form in _FORMS:
        for match in form.finditer(text):
            month = _MONTH_NUMBERS.get(match["month"][:3].lower()) or int(match["month"])
            try:
                found[date(_YEAR, month, int(match["day"]))] = match[0]
            except ValueError:
                continue
    return found


class _Reading:
    """What one text says of time. Each part is searched for when it is first asked about."""

    def __init__(self, text: str) -> None:
        self.text = text

    @lazy
    def days(self) -> dict[date, str]:
        return days(self.text)

    @lazy
    def stamps(self) -> set[tuple[int, int]]:
        return {(int(month), int(day)) for month, day in _STAMP.findall(self.text)}

    @lazy
    def terms(self) -> set[int]:
        return set(map(int, _TERM.findall(self.text)))

    @lazy
    def spans(self) -> set[_Span]:
        return set(_SPAN.findall(self.text))

    @lazy
    def has_year(self) -> bool:
        return _YEAR_NUMBER.search(self.text) is not None

    @lazy
    def has_other_forms(self) -> bool:
        return _OTHER_FORMS.search(self.text) is not None

    @lazy
    def is_relative(self) -> bool:
        return _RELATIVE.search(self.text) is not None


# Most of the sources are a prompt, schemas and earlier turns, which come again with each answer.
_readings: Memo[str, _Reading] = Memo()


def _read(text: str) -> _Reading:
    return _readings.get(text) or _readings.keep(text, _Reading(text), 4 * len(text))


def names_a_day(text: str) -> bool:
    return bool(_read(text).days)


def names_a_time(text: str) -> bool:
    return _read(text).has_year or names_a_day(text)


def unexplained(answer: str, texts: list[str], was_asked_when: bool) -> str | None:
    """Return a date of the answer that the texts of the sources neither hold nor lead to."""
    said = _read(answer)
    sources = list(map(_read, texts))
    if any(source.has_other_forms for source in sources):
        return None
    stamps = {stamp for source in sources for stamp in source.stamps}
    stated = {day: text for day, text in said.days.items() if (day.month, day.day) not in stamps}
    known = {day for source in sources for day in source.days} if stated else set()
    terms = {term for source in sources for term in source.terms} if known else set()
    if stated and all(_ends_a_term(day, known, terms) for day in stated):
        return None
    is_one_date = was_asked_when and len(stated) <= 1
    if is_one_date and not any(source.is_relative for source in sources) and not said.spans:
        return _miscopied_day(stated, known) or _miscopied_year(answer, sources)
    return _far_day(stated, known, [said, *sources])


def _ends_a_term(day: date, known: set[date], terms: set[int]) -> bool:
    """Whether a number in the sources leads to the day, as so many days, months or years."""
    for start in known:
        months = (day.month - start.month) % 12
        if day.day == start.day and any(months in (0, term % 12) for term in terms):
            return True
        if any(0 <= (day - start).days % 366 - term <= 1 for term in terms):
            return True
    return False


def _miscopied_day(stated: dict[date, str], known: set[date]) -> str | None:
    """A time zone moves a day by one at most."""
    for day, spelling in stated.items():
        if known and not any(abs((day - other).days) in (0, 1, 365) for other in known):
            return spelling
    return None


def _miscopied_year(answer: str, sources: list[_Reading]) -> str | None:
    stated: list[str] = _YEAR_NUMBER.findall(answer)
    if not stated or not any(source.has_year for source in sources):
        return None
    return None if any(year in source.text for source in sources for year in stated) else stated[0]


def _far_day(stated: dict[date, str], known: set[date], texts: list[_Reading]) -> str | None:
    """Return a day that neither is near one in the sources nor is counted from it."""
    if not known:
        return None
    # A weekday, a time zone or "tomorrow" moves a day by less than a week.
    offsets = set(range(_WEEK + 1))
    for first, last, are_working_days, unit in {span for text in texts for span in text.spans}:
        length = _WEEK if unit == "week" else 1
        end = int(last or first) * length
        if are_working_days:
            end += end // 5 * 2 + 2
        offsets.update(range(int(first) * length - 1, end + 2))
    for day, spelling in stated.items():
        ends_a_period = day.day == 1 or (day + timedelta(1)).day == 1
        may_be_a_verb = "may" in spelling
        if ends_a_period or may_be_a_verb:
            continue
        if not any(_follows(day, other, offsets) for other in known):
            return spelling
    return None


def _follows(day: date, other: date, offsets: set[int]) -> bool:
    apart = abs((day - other).days)
    return day.day == other.day or apart in offsets or 366 - apart in offsets
