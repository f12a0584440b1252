"""Finds the name that someone who mistyped one may have meant."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process, utils


def nearest(typed: str, valid: Iterable[str], cutoff: int = 60) -> str | None:
    """Returns the most similar valid name, unless it scores below `cutoff` out of 100."""
    best = process.extractOne(
        typed, list(valid), scorer=fuzz.ratio, processor=utils.default_process, score_cutoff=cutoff
    )
    return best[0] if best else None


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Says that there is no such thing, and names the nearest that there is."""
    typed = str(name)[:80]
    best = nearest(typed, valid, cutoff=0)
    hint = "none is defined" if best is None else f"the nearest is `{best}`"
    return f"there is no {what} `{typed}`; {hint}"
