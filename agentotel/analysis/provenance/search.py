"""Where a value came from."""

import re
from functools import cache
from itertools import islice
from typing import NamedTuple

from agentotel.analysis.history.sources import TOOL_ORIGINS, Origin, Source, Sources, contains, fold
from agentotel.model.attribution import Basis
from agentotel.text import arithmetic, fields, numbers
from agentotel.text.fields import Field
from agentotel.text.numbers import Figure

# A value that is all over a long run is settled by its first few sources.
_MAX_SOURCES = 16
_PIECES = re.compile(r"\d{3,}|\d\w+|\d"), re.compile(r"[^\W_]*\d[^\W_]*")

_RANK = {basis: rank for rank, basis in enumerate(Basis)}
# Sources that are their own basis. In the others, it depends on where in the text a value stands.
_PLAIN = {origin: Basis(origin) for origin in Origin if origin not in TOOL_ORIGINS}


class Lineage(NamedTuple):
    """A value's basis, with the source and the field that hold it."""

    basis: Basis
    source: Source | None = None
    field: Field | None = None


NOWHERE = Lineage(Basis.NOWHERE)


class Provenance:
    """Searches a run's sources for the origin of a value."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[tuple[str, int], Lineage] = {}

    def trace(self, value: str | int | float, before: int) -> Lineage:
        """Return the firmest source of a value, among the first `before` sources."""
        key = fold(str(value)).strip(), before
        if key not in self._known:
            self._known[key] = self._search(*key) if key[0] else NOWHERE
        return self._known[key]

    def field_of(self, value: str | int | float, before: int) -> Lineage:
        """The first result field that holds a value, even if the user gave it too."""
        folded = fold(str(value))
        results = (s for s in self._sources.holding(folded, before) if s.origin not in _PLAIN)
        found = (_locate(source, folded) for source in islice(results, _MAX_SOURCES))
        return next((lineage for lineage in found if lineage.basis is Basis.FIELD), NOWHERE)

    def of_figures(self, stated: list[Figure], text: str, before: int) -> dict[Figure, Lineage]:
        """Trace the figures of one text, each of which may be worked out from the others."""
        held = {figure: self._hold_figure(figure, before) for figure in stated}
        unknown = [figure for figure in stated if held[figure] is None]
        unexplained = self._unexplained(unknown, text, before)
        found = dict.fromkeys(unknown, Lineage(Basis.COMPUTED))
        found |= dict.fromkeys(unexplained, NOWHERE)
        return {f: _locate(*holder) if holder else found[f] for f, holder in held.items()}

    def unsourced(self, stated: list[Figure], text: str, before: int) -> list[Figure]:
        """Return the figures that come from nowhere, without the cost of locating the others."""
        unknown = [figure for figure in stated if self._hold_figure(figure, before) is None]
        return self._unexplained(unknown, text, before)

    def _hold_figure(self, figure: Figure, before: int) -> tuple[Source, str] | None:
        """A source that holds a figure or one that rounds to it, and how it is spelled there."""
        spelled = f"{figure.value:.0f}" if figure.value.is_integer() else str(figure.value)
        for source in self._sources.holding(spelled, before):
            return source, spelled
        for spelling in numbers.spellings(spelled)[1:]:
            for source in self._sources.holding(spelling, before):
                return source, spelling
        for source in reversed(self._recent(before)):
            for scale in (1, 100, 0.01):  # Cents, and fractions as percentages.
                near = source.numbers.near(figure.value * scale, figure.slack * min(scale, 1))
                if near is not None:
                    return source, f"{near:.15g}"
        return None

    def _unexplained(self, unknown: list[Figure], text: str, before: int) -> list[Figure]:
        if not unknown:
            return []
        recent = self._recent(before)
        talk = [s.text for s in recent if s.origin in (Origin.USER, Origin.EARLIER_REPLY)]
        results = [source for source in recent if source.origin not in _PLAIN]

        def table() -> list[list[float]]:
            columns = [column for source in results for column in numbers.columns(source.fields)]
            # Where the results hold few numbers, any two may have been combined.
            loose = [number for source in results for number in source.numbers.values[:20]]
            return [*columns, [number for number in loose if not numbers.is_year(number)]]

        return arithmetic.unexplained(unknown, " ".join([*talk, text]), cache(table))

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

    def _search(self, folded: str, before: int) -> Lineage:
        first = next(self._sources.holding(folded, before), None)
        if first and first.origin is Origin.USER:
            return Lineage(Basis.USER, first)  # The usual case, and nothing is firmer.
        best = NOWHERE
        for spelling in numbers.spellings(folded):
            held = self._holding(spelling, before)
            for source in sorted(held, key=lambda source: source.origin not in _PLAIN):
                if _RANK[best.basis] <= _RANK[Basis.FIELD] and source.origin not in _PLAIN:
                    break
                found = _locate(source, spelling)
                best = min(best, found, key=lambda lineage: _RANK[lineage.basis])
            if _RANK[best.basis] <= _RANK[Basis.FIELD]:
                break
        return best


def _locate(source: Source, spelling: str) -> Lineage:
    if source.origin in _PLAIN:
        return Lineage(_PLAIN[source.origin], source)
    holders = fields.holding(source.text, source.fields, spelling)
    holders = [f for f in holders if contains(f.text.lower(), spelling)]
    field = min(holders, key=lambda field: len(field.text), default=None)
    if field and not fields.is_free_text(field, spelling):
        return Lineage(Basis.FIELD, source, field)
    basis = Basis.DOCUMENT if source.origin is Origin.DOCUMENT else Basis.FREE_TEXT
    return Lineage(basis, source, field)
