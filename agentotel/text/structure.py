"""Parses a result that is written as JSON, a Python repr, CSV or a table into lists and dicts."""

import ast
import csv
import re
from typing import Any

from agentotel.model import jsontext
from agentotel.text.patterns import regex

# Python's parser is some fifty times slower than JSON's.
MAX_SLOW_PARSE = 48 * 1024
# Enough lines for a table's title, its headings and the rule below them.
_HEAD_LINES = 6
_REPR_START = regex(r"[\[{(]|[\w.]+\(")
# Pydantic prints a model as `a=1 b=2`.
_KEYWORDS_START = regex(r"\w+=\S")
_BEFORE_KEYWORD = regex(r"""(?<=[\w\])}'"]) (?=\w+=)""")
# NumPy prints an array as `['a' 'b']`.
_BETWEEN_ITEMS = regex(r"(?<=[\d.'\]])\s+(?=[-\d'\[])")
_ESCAPE = regex(r"""(\\[nrtxuU'"\\])|\\""")
_RECORDS_START = regex(r"(?:[\w.]+\()?[\[{(]{1,3}(?:['\d]|\w+\()")
_LITERAL = regex(
    r"""(?:'(\w+)': |\b(\w+)=)?(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|(-?\d[\d.]*))"""
)
_TABLE_RULE = regex(r"^[ |+:]*-[ :-]*[|+][ |+:-]*\r?$", re.MULTILINE)
_HEADING = regex(r"[^\W\d][\w/()%#.*-]*(?<!\.)(?: [\w/()%#$€-]+){0,3}|")


def parse(text: str, wanted: str = "") -> Any:
    """Return the value that a text spells, or the text itself if it has no structure.

    Only JSON is read whole at any length. Of another long text, this reads the beginning, or with
    `wanted`, given in lower case, the rows that hold it.
    """
    value = jsontext.parse(text)
    if value is not text:
        return value
    value = None
    if len(text) > MAX_SLOW_PARSE:
        value = _parse_part(text, wanted)
    elif _KEYWORDS_START.match(text):
        value = _parse_repr(f"_({_BEFORE_KEYWORD.sub(', ', text)})")
    elif _REPR_START.match(text):
        value = _parse_repr(text)
    elif "\n" in text:
        value = _parse_table(text) or _parse_csv(text)
    return text if value is None else value


def _parse_part(text: str, wanted: str) -> list[Any] | None:
    if _RECORDS_START.match(text):
        return _literals(text if wanted else text[:MAX_SLOW_PARSE], wanted)
    lines = text[:MAX_SLOW_PARSE].split("\n")[:-1]
    if wanted:
        all_lines = text.split("\n")
        rows = [line for line in all_lines[_HEAD_LINES:] if wanted in line.lower()]
        lines = all_lines[:_HEAD_LINES] + rows
    part = "\n".join(lines)
    return _parse_table(part) or _parse_csv(part)


def _parse_repr(text: str) -> Any:
    if "," not in text and text.startswith("["):
        text = _BETWEEN_ITEMS.sub(", ", text)
    try:
        # An escape that Python does not know would raise a warning in the application.
        source = _ESCAPE.sub(lambda escape: escape[1] or " ", text)
        return _plain(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _plain(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() | None as value):
            return value
        case ast.Dict(keys=keys, values=values):
            return {str(_plain(key)): _plain(item) for key, item in zip(keys, values, strict=True)}
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_plain(item) for item in items]
        case ast.Call(args=[only]):  # A wrapper, such as `array([1], dtype=int)` or `Decimal('1')`.
            return _plain(only)
        case ast.Call(keywords=[_, *_] as keywords):
            return {str(keyword.arg): _plain(keyword.value) for keyword in keywords}
    return ast.unparse(node) if node else None


def _literals(text: str, wanted: str) -> list[Any]:
    """Return the strings and numbers of a repr that is too long to parse, each under its key."""
    found: list[Any] = []
    for key, keyword, *spellings in _LITERAL.findall(text):
        literal = "".join(spellings)
        if wanted in literal.lower():
            found.append({key or keyword: literal} if key or keyword else literal)
    return found


def _parse_table(text: str) -> list[Any] | None:
    """Return the rows of tables as Markdown and SQL shells print them, and the text around them."""
    if "|" not in text or not _TABLE_RULE.search(text):
        return None
    rows: list[Any] = []
    prose: list[str] = []
    header: list[str] = []
    for line in text.splitlines():
        if _TABLE_RULE.match(line):
            if not header and prose and "|" in prose[-1]:
                header = _cells(prose.pop())
        elif header and len(cells := _cells(line)) == len(header):
            rows.append(_row(header, cells))
        else:
            header = []
            prose.append(line)
    return [*rows, "\n".join(prose)] if rows else None


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def _parse_csv(text: str) -> list[Any] | None:
    """Return the rows of a text that has a line of headings and as many cells in every line."""
    first_line = text[:2000].partition("\n")[0]
    delimiter = max(",;\t|", key=first_line.count)
    if delimiter not in first_line:
        return None
    lines = csv.reader(text.removeprefix("\ufeff").splitlines(keepends=True), delimiter=delimiter)
    try:
        header = [name.strip() for name in next(lines)]
        if not all(map(_HEADING.fullmatch, header)) or not header[-1]:
            return None
        rows = [[cell.strip() for cell in cells] for cells in lines if cells]
    except csv.Error:
        return None
    if any(len(cells) != len(header) for cells in rows):
        return None
    return [_row(header, cells) for cells in rows] or None


def _row(header: list[str], cells: list[str]) -> dict[str, str] | list[str]:
    has_distinct_names = len(set(header)) == len(header)
    return dict(zip(header, cells, strict=True)) if has_distinct_names else cells
