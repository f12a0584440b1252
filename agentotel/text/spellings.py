"""The other ways in which people and programs write a number or a date."""

import re

_MONTHS = """january february march april may june july august september october november
    december""".split()
_ISO_DATE = re.compile(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)(?:[t ][\d:.+z-]*)?")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")
_TRIMMINGS = re.compile(r"^(?:https?://)?(?:www\.)?|^#|/$")
_CONTINENTAL = str.maketrans(",.", ".,")


def as_number(folded: str) -> float | None:
    return float(folded) if _NUMBER.fullmatch(folded) else None


def of(folded: str) -> list[str]:
    """The value itself comes first."""
    if date := _ISO_DATE.fullmatch(folded):
        others = _dates(date[1], int(date[2]), int(date[3]))
    elif (number := as_number(folded)) is not None:
        others = _numbers(abs(number))
    else:
        others = [_TRIMMINGS.sub("", folded)]
    return [spelling for spelling in dict.fromkeys([folded, *others]) if spelling]


def _numbers(number: float) -> list[str]:
    if number.is_integer():
        english = [f"{number:.0f}", f"{number:,.0f}"]
    else:
        english = [f"{number}", f"{number:,}"]
        if round(number, 2) == number:
            english += [f"{number:.2f}", f"{number:,.2f}"]
    continental = [spelling.translate(_CONTINENTAL) for spelling in english]
    return english + continental


def _dates(year: str, month: int, day: int) -> list[str]:
    suffix = "th" if 10 < day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    names = (_MONTHS[month - 1], _MONTHS[month - 1][:3])
    forms = ("{name} {day}", "{day} {name}", "{day} of {name}")
    days = (day, f"{day}{suffix}")
    written = [form.format(name=name, day=d) for name in names for d in days for form in forms]
    figures = [f"{year}-{month:02}-{day:02}", f"{year}/{month:02}/{day:02}"]
    for m, d in ((f"{month}", f"{day}"), (f"{month:02}", f"{day:02}")):
        figures += [f"{m}/{d}/{year}", f"{d}/{m}/{year}", f"{d}.{m}.{year}"]
    return figures + written
