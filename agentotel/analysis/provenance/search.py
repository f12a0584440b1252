"""Where a value came from."""

import re
from functools import cache
from itertools import islice

from agentotel.analysis.history.sources import Origin, Source, Sources, fold
from agentotel.analysis.provenance.budget import UNLIMITED, Budget, OverBudget
from agentotel.analysis.provenance.matching import (
    PLAIN_BASES,
    Lineage,
    is_small,
    locate,
    locate_near,
)
from agentotel.model.attribution import Basis
from agentotel.text import arithmetic, numbers, tool_names
from agentotel.text.numbers import Figure
from agentotel.text.patterns import regex

# A value that is all over a long run is settled by its first few sources.
_MAX_SOURCES = 16
_PIECES = regex(r"\d{3,}|\d\w+|\d"), re.compile(r"[^\W_]*\d[^\W_]*")
# A source may give a figure in cents, or a percentage as a fraction.
_SCALES = (1, 100, 0.01)
_PHONE = regex(r"(?:\+|0[1-9])[\d ().-]{8,20}")

_RANK = {basis: rank for rank, basis in enumerate(Basis)}
NOWHERE = Lineage(Basis.NOWHERE)
UNKNOWN = Lineage(Basis.UNKNOWN)


class Provenance:
    """Searches a run's sources for the origin of a value."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[tuple[str, int, str], Lineage] = {}
        self._left_open: dict[tuple[tuple[Figure, ...], str, int], list[Figure]] = {}
        """What arithmetic did not explain. A rule and then a reader ask this of an answer."""

    def new_budget(self, share: float = 1) -> Budget:
        return Budget(self._sources.step_limit * share)

    def trace(
        self, value: str | int | float, before: int, key: str = "", budget: Budget = UNLIMITED
    ) -> Lineage:
        """Return the firmest source of a value, among the first `before` sources.

        `key` names the argument. A small number then needs a field whose name fits it.
        """
        query = fold(str(value)).strip(), before, key
        if query not in self._known:
            try:
                self._known[query] = self._search(*query, budget) if query[0] else NOWHERE
            except OverBudget:
                return UNKNOWN
        return self._known[query]

    def field_of(self, value: str | int | float, before: int, key: str = "") -> Lineage:
        """The first result field that holds a value, even if the user gave it too."""
        folded = fold(str(value))
        results = (s for s in self._sources.holding(folded, before) if s.origin not in PLAIN_BASES)
        found = filter(None, (locate(s, folded, key) for s in islice(results, _MAX_SOURCES)))
        return next((lineage for lineage in found if lineage.basis is Basis.FIELD), NOWHERE)

    def explain(
        self, value: str | int | float, before: int, key: str, arguments: str, budget: Budget
    ) -> Lineage:
        """Trace an argument for a reader, who is also told of sums and of weak matches."""
        lineage = self.trace(value, before, key)
        if lineage.basis is Basis.USER and lineage.weak:
            field = self.field_of(value, before, key)
            if field is not NOWHERE and not field.weak:
                return field
        if lineage.basis is Basis.USER or (lineage is not NOWHERE and not lineage.weak):
            return lineage
        text = str(value)
        if numbers.as_number(text) and not tool_names.is_id_key(key):
            figure = Figure.parse(text.lstrip("-"))
            rounded = None if is_small(text) else self._locate_figure(figure, before, budget)
            if rounded is UNKNOWN and lineage is not NOWHERE:
                return lineage
            if rounded:
                return rounded
            # Some sum gives any small number, so a weak match in a field says more.
            is_open = lineage.basis is not Basis.FIELD
            try:
                if is_open and not self._unexplained([figure], arguments, before, budget):
                    return Lineage(Basis.COMPUTED, weak=is_small(text))
            except OverBudget:
                return UNKNOWN if lineage is NOWHERE else lineage
        if lineage is NOWHERE and text.strip():
            # The agent wrote it first, and a tool then gave it back.
            echo = self.field_of(value, before, key)
            if echo.source and echo.source.call and echo.source.call.succeeded:
                return echo._replace(weak=True)
        return lineage

    def of_figures(
        self, stated: list[Figure], text: str, before: int, budget: Budget = UNLIMITED
    ) -> dict[Figure, Lineage]:
        """Trace the figures of one text, each of which may be worked out from the others."""
        held = {figure: self._locate_figure(figure, before, budget) for figure in stated}
        unknown = [figure for figure in stated if held[figure] is None]
        found = dict.fromkeys(unknown, Lineage(Basis.COMPUTED))
        try:
            left = self._unexplained(unknown, text, before, budget)
            found |= dict.fromkeys(left, NOWHERE)
        except OverBudget:
            found = dict.fromkeys(unknown, UNKNOWN)
        return {figure: lineage or found[figure] for figure, lineage in held.items()}

    def _locate_figure(self, figure: Figure, before: int, budget: Budget) -> Lineage | None:
        exact = self.trace(f"{figure.value:.15g}", before, budget=budget)
        if exact is not NOWHERE:
            return exact
        try:
            budget.spend_on_figures(1, "")
            return self._locate_rounded(figure, before, budget)
        except OverBudget:
            return UNKNOWN

    def _locate_rounded(self, figure: Figure, before: int, budget: Budget) -> Lineage | None:
        for scale in _SCALES:
            for source in reversed(self._recent(before)):
                budget.numbers_of(source)
                found = locate_near(source, figure.value * scale, figure.slack * min(scale, 1))
                if found:
                    return found._replace(weak=found.weak or scale != 1 or figure.slack > 0.05)
        return None

    def unsourced(self, stated: list[Figure], text: str, before: int) -> list[Figure]:
        """Return the figures that come from nowhere, without the cost of locating the others.

        Raises `OverBudget` if that takes more reading or arithmetic than a step may do.
        """
        budget = self.new_budget()
        unknown = [figure for figure in stated if not self._is_figure_held(figure, before, budget)]
        return self._unexplained(unknown, text, before, budget)

    def _is_figure_held(self, figure: Figure, before: int, budget: Budget) -> bool:
        """Whether any source has the digits of a figure, or of one that rounds to it."""
        for spelling in numbers.spellings(f"{figure.value:.15g}"):
            budget.spend_on_scan(self._sources)
            if any(self._sources.holding(spelling, before)):
                return True
        return any(
            pool.has(figure.value * scale, figure.slack * min(scale, 1))
            for pool in map(budget.numbers_of, reversed(self._recent(before)))
            for scale in _SCALES
        )

    def _unexplained(
        self, unknown: list[Figure], text: str, before: int, budget: Budget
    ) -> list[Figure]:
        if not unknown:
            return []
        query = tuple(unknown), text, before
        if query in self._left_open:
            return self._left_open[query]
        recent = self._recent(before)
        talk = [s.text for s in recent if s.origin in (Origin.USER, Origin.EARLIER_REPLY)]
        results = [source for source in recent if source.origin not in PLAIN_BASES]
        dialogue = " ".join([*talk, text])
        budget.spend_on_figures(len(unknown), dialogue)

        @cache
        def table() -> list[list[float]]:
            columns = [column for source in results for column in budget.columns_of(source)]
            # Where the results hold few numbers, any two may have been combined.
            pools = map(budget.numbers_of, results)
            loose = [number for pool in pools for number in pool.values[:20]]
            columns.append([number for number in loose if not numbers.is_year(number)])
            # A figure that stands there by coincidence does not explain itself.
            own = {figure.value for figure in unknown}
            return [[number for number in column if number not in own] for column in columns]

        def search_table() -> list[list[float]]:
            budget.spend_on_table(table())
            return table()

        left = self._left_open[query] = arithmetic.unexplained(unknown, dialogue, search_table)
        return left

    def _recent(self, before: int) -> list[Source]:
        return self._sources.all[max(0, before - _MAX_SOURCES) : before]

    def is_given(self, value: str | int | float, before: int) -> bool:
        """Whether a prompt or a result holds a value. An example in a schema does not count."""
        return any(s.origin is not Origin.SCHEMA for s in self._holding(fold(str(value)), before))

    def is_known(self, identifier: str | int | float, before: int) -> bool:
        """Whether an id was seen, or put together from what was seen: 1001 as ORD-1001."""
        folded = fold(str(identifier))
        if self._is_held(folded, before):
            return True
        if any(self._is_held(spelling, before) for spelling in numbers.spellings(folded)[1:]):
            return True
        if len(folded) >= 6 and self._sources.holding_loosely(folded, before):
            return True
        if _PHONE.fullmatch(folded):
            # The same number may stand with or without its country's code.
            local = "".join(filter(str.isdigit, folded))[-8:]
            return self._sources.holding_loosely(local, before) is not None
        if "@" in folded:
            return False
        for pattern in _PIECES:
            pieces = pattern.findall(folded)
            if pieces and all(self._is_held(piece, before) for piece in pieces):
                return True
        return False

    def _is_held(self, spelling: str, before: int) -> bool:
        found = islice(self._sources.holding(spelling, before), _MAX_SOURCES)
        return any(not source.echoes(spelling) for source in found)

    def _holding(self, spelling: str, before: int) -> list[Source]:
        found = islice(self._sources.holding(spelling, before), _MAX_SOURCES)
        return [source for source in found if not source.echoes(spelling)]

    def _search(self, folded: str, before: int, key: str, budget: Budget) -> Lineage:
        first = next(self._sources.holding(folded, before), None)
        if first and first.origin is Origin.USER and (found := locate(first, folded, key)):
            return found  # The usual case, and nothing is firmer.
        best = NOWHERE
        for spelling in numbers.spellings(folded):
            budget.spend_on_scan(self._sources)
            held = self._holding(spelling, before)
            for source in sorted(held, key=lambda source: source.origin not in PLAIN_BASES):
                if _is_firm(best) and source.origin not in PLAIN_BASES:
                    break
                budget.spend_on_search(source)
                best = min(best, locate(source, spelling, key) or NOWHERE, key=_rank)
            if _is_firm(best):
                return best
        number = numbers.as_number(folded)
        if number and not number.is_integer():
            # A tool's own arithmetic leaves 113.71 as 113.71000000000004.
            for source in self._recent(before):
                if not source.echoes(folded):
                    best = min(best, locate_near(source, abs(number), 0, key) or NOWHERE, key=_rank)
        return best


def _is_firm(lineage: Lineage) -> bool:
    return _rank(lineage) <= (False, _RANK[Basis.FIELD])


def _rank(lineage: Lineage) -> tuple[bool, int]:
    """Order matches from the best. Even a weak one in the user's own words comes first."""
    is_doubtful = lineage is NOWHERE or (lineage.weak and lineage.basis is not Basis.USER)
    return is_doubtful, _RANK[lineage.basis]
