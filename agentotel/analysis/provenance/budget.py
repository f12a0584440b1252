"""Limits the work that one step may spend on explaining its values.

The work is counted and not timed, so that a run gives the same result on any machine. A unit is
about a microsecond.
"""

import math

from agentotel.analysis.history.sources import Source, Sources
from agentotel.text.arithmetic import Pool

# The budget grows with the content that a step may have: 6,144 units in the SDK.
_CONTENT_PER_UNIT = 64
_UNITS_PER_FIGURE = 100
_UNITS_PER_COLUMN = 5
_UNITS_PER_FIELD = 2
_UNITS_PER_NEW_NUMBER = 3
_NUMBERS_PER_UNIT = 8
_CHARACTERS_PER_UNIT = 32
_SCANNED_CHARACTERS_PER_UNIT = 2048
_UNITS_PER_SEARCH = 40
_PARSED_CHARACTERS_PER_UNIT = 8


class OverBudget(Exception):
    """The step has used up its budget, so the question is left open."""


class Budget:
    """Counts work, and refuses the first piece that is asked for after the limit is passed."""

    def __init__(self, step_limit: float = math.inf) -> None:
        self._left = step_limit / _CONTENT_PER_UNIT

    def spend_on_figures(self, count: int, dialogue: str) -> None:
        self._spend(count * _UNITS_PER_FIGURE + len(dialogue) / _CHARACTERS_PER_UNIT)

    def spend_on_table(self, table: list[list[float]]) -> None:
        self._spend(len(table) * _UNITS_PER_COLUMN + sum(map(len, table)) / _NUMBERS_PER_UNIT)

    def spend_on_scan(self, sources: Sources) -> None:
        self._spend(sources.backlog / _SCANNED_CHARACTERS_PER_UNIT)

    def spend_on_search(self, source: Source) -> None:
        """The first search of a source parses its fields, which costs more than the search."""
        speed = _CHARACTERS_PER_UNIT if source.has_read("fields") else _PARSED_CHARACTERS_PER_UNIT
        self._spend(_UNITS_PER_SEARCH + len(source.text) / speed)

    def numbers_of(self, source: Source) -> Pool:
        if not source.has_read("numbers"):
            self._spend(0)
            self._left -= len(source.numbers.values) * _UNITS_PER_NEW_NUMBER
        return source.numbers

    def columns_of(self, source: Source) -> list[list[float]]:
        """A source is read only once, so a later step goes on where this one had to stop."""
        if not source.has_read("columns"):
            self._spend(0)
            self._left -= len(source.fields) * _UNITS_PER_FIELD
        return source.columns

    def _spend(self, units: float) -> None:
        if self._left <= 0:
            raise OverBudget
        self._left -= units


UNLIMITED = Budget()
