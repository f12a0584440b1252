"""Tells whether a result is only a page, or the beginning, of what there is."""

import re
from typing import Any

from agentotel.text import structure
from agentotel.text.patterns import regex

_EDGE = 400
_SAYS_MORE = regex(
    r"""(?:has_?more|has_?next(?:_?page)?|truncated|incomplete_results)["']?[:=]\ ?true
    |(?:next_?(?:cursor|page|page_?token|token|offset|link|url)?|continuation_?token)["']:
        \ ?(?:["'][^"']|[1-9]|\{\ ?["'])
    |[\[(<][^\[(<\n]{0,40}\b(?:truncated|\d\ more\ \w+)\b|\.\.\.\ (?:and\ )?\d+\ more\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TOTAL = regex(
    r"""(?:["']total_?(?:count|results|items|hits|records|rows|elements|matches)["']:\ ?
    |"totalSize":\ ?(?=\d{1,12},\s{0,8}"done")  # Elsewhere a size is in bytes.
    |\bshowing\ (?:\w+\ ){0,2}\d+(?:\ ?(?:-|to)\ ?\d+)?\ of\ )(\d{1,3}(?:,\d{3})+|\d{1,12})\b""",
    re.IGNORECASE | re.VERBOSE,
)
_BARE_TOTAL = regex(r"""["']total["']: ?(\d{1,12})\b""", re.IGNORECASE)
_LIMIT = regex(
    r"""(?:\blimit|per_?page|page_?size|max_?results|\btop_k)["']?[:= ]+["']?(\d{1,6})\b""", re.I
)
# Smaller pages are common too, but a whole list is too often of that length by chance.
USUAL_PAGE_SIZES = frozenset({30, 50, 100, 250, 500, 1000})
_PAGING = regex(r"limit|pag(?:e|ina)|cursor|offset|next|max_?results|has_?more", re.IGNORECASE)
_MAX_DEPTH = 3


def says_there_is_more(result: str) -> bool:
    return _SAYS_MORE.search(_edges(result)) is not None


def mentions_paging(text: str) -> bool:
    """Whether arguments, their names or a result's envelope say anything of pages."""
    return _PAGING.search(text) is not None


def total(result: str) -> int | None:
    """Return how many there are in all, if the result says so."""
    stated = _TOTAL.search(_edges(result)) or _BARE_TOTAL.search(_edges(result))
    return int(stated[1].replace(",", "")) if stated else None


def total_is_a_count(result: str) -> bool:
    """Whether a result's total surely counts rows. A bare "total" may be a sum of money."""
    return _TOTAL.search(_edges(result)) is not None


def limit(arguments: str) -> int | None:
    """Return the most rows that a call asked for, in an argument, a command or a query."""
    stated = _LIMIT.search(arguments[:2000])
    return int(stated[1]) if stated else None


def row_count(result: str) -> int:
    """Return the length of a result's longest list. A bare number is a count that a tool made."""
    value = structure.parse(result.strip())
    if isinstance(value, int):
        return value
    if isinstance(value, str):
        return len(value.splitlines())
    return _longest_list(value, _MAX_DEPTH)


def envelope_numbers(result: str) -> list[int]:
    """Return the whole numbers that stand beside a result's rows, where a total would be."""
    return _outside_lists(structure.parse(result.strip()), _MAX_DEPTH)


def _outside_lists(value: Any, depth: int) -> list[int]:
    if isinstance(value, dict) and depth:
        return [number for item in value.values() for number in _outside_lists(item, depth - 1)]
    return [value] if isinstance(value, int) else []


def _longest_list(value: Any, depth: int) -> int:
    if isinstance(value, dict) and depth:
        return max((_longest_list(item, depth - 1) for item in value.values()), default=0)
    if not isinstance(value, list):
        return 0
    # The text around a table is no row of it.
    return sum(isinstance(item, dict | list) for item in value) or len(value)


def _edges(result: str) -> str:
    """An envelope describes its page before or after the rows."""
    return f"{result[:_EDGE]}\n{result[-_EDGE:]}"
