"""How alike two texts are."""


def similarity(first: str, second: str) -> float:
    """Return a score from 0 to 100. Few runs need one, so the library is loaded only now."""
    from rapidfuzz.fuzz import ratio

    return ratio(first, second)
