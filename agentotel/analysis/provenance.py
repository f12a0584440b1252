"""Where a value came from."""

import re
from itertools import islice
from typing import NamedTuple

from agentotel.analysis import figures, spellings
from agentotel.analysis.fields import Field
from agentotel.analysis.figures import Figure
from agentotel.analysis.sources import Origin, Source, Sources, contains, fold
from agentotel.model.attribution import Basis

# A value that is all over a long run is settled by its first few sources.
_MAX_SOURCES = 16
_MAX_IN_PLAY = 60
_MAX_FIELD_WORDS = 4


_RANK = {basis: rank for rank, basis in enumerate(Basis)}
_PLAIN = {
    Origin.USER: Basis.USER,
    Origin.TRUSTED: Basis.TRUSTED,
    Origin.SYSTEM: Basis.SYSTEM,
    Origin.SCHEMA: Basis.SCHEMA,
    Origin.EARLIER_REPLY: Basis.EARLIER_REPLY,
}


class Lineage(NamedTuple):
    basis: Basis
    source: Source | None = None
    field: Field | None = None


NOWHERE = Lineage(Basis.NOWHERE)


class Provenance:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._known: dict[tuple[str, int], Lineage] = {}

    def of(self, value: str | int | float, before: int) -> Lineage:
        """The firmest source of a value among the first `before`."""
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
        """Figures of one text, each of which may be worked out from the others."""
        found = {figure: self._of_figure(figure, before) for figure in stated}
        unknown = [figure for figure in stated if found[figure] is NOWHERE]
        if not unknown:
            return found
        recent = self._sources.all[max(0, before - _MAX_SOURCES) : before]
        table = [c for s in recent if s.origin not in _PLAIN for c in figures.columns(s.fields)]
        # Where the results hold few numbers, any two may have been combined.
        table.append(
            [
                n
                for s in recent
                if s.origin not in _PLAIN
                for n in s.numbers.values[:20]
                if not figures.is_year(n)
            ]
        )
        talk = [s.text for s in recent if s.origin in (Origin.USER, Origin.EARLIER_REPLY)]
        open_values = {figure.value for figure in unknown}
        in_play = [n for n in figures.numbers(" ".join([*talk, text])) if n not in open_values]
        in_play = in_play[-_MAX_IN_PLAY:]
        # A total may come before its parts, so a second pass settles more.
        for figure in unknown * 2:
            percentage = f"{figure.text}%" in text
            if found[figure] is NOWHERE and figures.follows(figure, in_play, table, percentage):
                found[figure] = Lineage(Basis.COMPUTED)
                in_play.append(figure.value)
        return found

    def _of_figure(self, figure: Figure, before: int) -> Lineage:
        spelled = f"{figure.value:.0f}" if figure.value.is_integer() else str(figure.value)
        for spelling in spellings.of(spelled):
            if source := next(self._sources.holding(spelling, before), None):
                return _locate(source, spelling)
        for source in reversed(self._sources.all[max(0, before - _MAX_SOURCES) : before]):
            scales = (1, 100, 0.01)  # Cents, and fractions as percentages.
            if any(source.numbers.has(figure.value * n, figure.slack * min(n, 1)) for n in scales):
                return Lineage(_PLAIN.get(source.origin, Basis.FIELD), source)
        return NOWHERE

    def is_given(self, value: str | int | float, before: int) -> bool:
        """Whether a prompt or a result holds a value. An example in a schema does not count."""
        return any(s.origin is not Origin.SCHEMA for s in self._holding(fold(str(value)), before))

    def is_known(self, identifier: str | int | float, before: int) -> bool:
        """Also true of an id that was put together from what was seen: 1001 as ORD-1001."""
        folded = fold(str(identifier))
        if any(self._holding(spelling, before) for spelling in spellings.of(folded)):
            return True
        if len(folded) >= 6 and self._sources.holding_loosely(folded, before):
            return True
        for pattern in (r"\d{3,}|\d\w+|\d", r"[^\W_]*\d[^\W_]*") if "@" not in folded else ():
            pieces = re.findall(pattern, folded)
            if pieces and all(self._holding(piece, before) for piece in pieces):
                return True
        return False

    def _holding(self, spelling: str, before: int) -> list[Source]:
        found = islice(self._sources.holding(spelling, before), _MAX_SOURCES)
        return [source for source in found if not source.echoes(spelling)]

    def _search(self, folded: str, before: int) -> Lineage:
        best = NOWHERE
        for spelling in spellings.of(folded):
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
    holders = [f for f in source.fields if spelling in f.text.lower()]
    holders = [f for f in holders if contains(f.text.lower(), spelling)]
    field = min(holders, key=lambda field: len(field.text), default=None)
    if field and len(field.text.split(None, 12)) <= len(spelling.split()) + _MAX_FIELD_WORDS - 1:
        return Lineage(Basis.FIELD, source, field)
    return Lineage(
        Basis.DOCUMENT if source.origin is Origin.DOCUMENT else Basis.FREE_TEXT, source, field
    )
