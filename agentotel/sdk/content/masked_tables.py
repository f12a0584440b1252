"""Masks the cells of a column such as `password`, in CSV and in tables drawn with bars."""

import re

from agentotel.text.credentials import MASK, is_secret_name

_SEPARATORS = "|\t,;"
_HEADING = re.compile(r"""\s*["`*]*(?:[\w.#/-]{1,64}(?: [\w.#/-]{1,64}){0,2})?["`*]*\s*""")
_RULE = re.compile(r"[\s|+:=-]+")


def mask_tables(text: str) -> str:
    """A table begins at its headings, and ends at the first line without their separator."""
    lines = text.split("\n")
    separator = ""
    secret_columns: set[int] = set()
    for number, line in enumerate(lines):
        if secret_columns and _RULE.fullmatch(line):
            continue
        if secret_columns and separator in line:
            lines[number] = _mask_row(line, separator, secret_columns)
        else:
            separator, secret_columns = _read_headings(line)
    return "\n".join(lines)


def _read_headings(line: str) -> tuple[str, set[int]]:
    """Returns the line's separator, and the columns that it names as credentials."""
    separator = next((each for each in _SEPARATORS if each in line), "")
    # A comma with a space after it is more likely to be prose or code.
    if not separator or (separator in ",;" and f"{separator} " in line):
        return "", set()
    headings = line.removeprefix("\ufeff").split(separator)
    if not all(map(_HEADING.fullmatch, headings)):
        return "", set()
    names = (heading.strip(' \r"`*') for heading in headings)
    return separator, {column for column, name in enumerate(names) if is_secret_name(name)}


def _mask_row(line: str, separator: str, secret_columns: set[int]) -> str:
    between = re.escape(separator)
    quoted = rf'"(?:[^"]|"")*+"(?={between}|\r?$)'
    cells = re.findall(rf"{between}({quoted}|[^{between}]*+)", separator + line)
    for column, cell in enumerate(cells):
        if column in secret_columns and cell.strip():
            cells[column] = cell.replace(cell.strip(), MASK)
    return separator.join(cells)
