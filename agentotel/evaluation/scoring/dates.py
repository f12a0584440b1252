"""Dates that name their year, and whose order of day and month is not in doubt."""

import re

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
PATTERN = re.compile(
    r"(?<![\w-])(?:(\d{4})-(\d\d)-(\d\d)"
    rf"|(?:({_MONTH})\.? {_DAY}|{_DAY} (?:of )?({_MONTH})\.?),? (\d{{4}}))(?![\d-])"
)
"""For text in lower case."""


def iso(match: re.Match[str]) -> str:
    if match[1]:
        return match[0]
    month, day = match[4] or match[7], match[5] or match[6]
    return f"{match[8]}-{_MONTHS.index(month[:3]) + 1:02}-{int(day):02}"


def years_only(text: str) -> str:
    """So that a day or a month is not taken for a count, or for a date in another year."""
    return PATTERN.sub(lambda match: f"({iso(match)[:4]})", text)
