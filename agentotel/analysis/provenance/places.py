"""Finds the characters of a source that a match refers to, so that a page can mark them."""

import json
from dataclasses import dataclass, field
from itertools import takewhile

from agentotel.analysis.provenance.matching import Lineage, mentions
from agentotel.model.attribution import Place
from agentotel.text.patterns import regex

_ESCAPED_SPACE = regex(r"\\[nrt]")


@dataclass(frozen=True, slots=True)
class PlaceFinder:
    """Finds a place when it is called. It takes no part in comparing attributions."""

    lineage: Lineage = field(compare=False)

    def __call__(self) -> Place | None:
        return find(self.lineage)


def find(lineage: Lineage) -> Place | None:
    """Return the match in the field that was credited, which need not be the first in the text."""
    source = lineage.source
    if source is None:
        return None
    # Both changes keep every offset: only this letter is longer in lower case.
    lowered = _ESCAPED_SPACE.sub("  ", source.text).replace("\u0130", "I").lower()
    earlier = _earlier_mentions(lineage)
    path = lineage.field.path if lineage.field else ()
    for spelling in (lineage.spelling, json.dumps(lineage.spelling)[1:-1]):
        if offsets := list(mentions(lowered, spelling)):
            start = offsets[min(earlier, len(offsets) - 1)]
            return Place(source.text, start, start + len(spelling), path)
    return None


def _earlier_mentions(lineage: Lineage) -> int:
    if lineage.source is None or lineage.field is None:
        return 0
    before = takewhile(lambda other: other != lineage.field, lineage.source.fields)
    return sum(len(list(mentions(other.text.lower(), lineage.spelling))) for other in before)
