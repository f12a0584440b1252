"""Where an argument, or an id or figure in an answer, came from."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class Basis(StrEnum):
    """The kinds of source that a value can have, from the firmest to none."""

    USER = "user"
    TRUSTED = "trusted"
    SYSTEM = "system"
    FIELD = "result_field"
    SCHEMA = "schema"
    DOCUMENT = "document"
    FREE_TEXT = "result_text"
    EARLIER_REPLY = "earlier_reply"
    COMPUTED = "computed"
    UNKNOWN = "unknown"
    """In nothing that we saw, but we did not see everything."""
    NOWHERE = "nowhere"


class Place(NamedTuple):
    """Where a source's text holds a value. All of it is content."""

    text: str
    start: int
    end: int
    path: tuple[str | int, ...]
    """The field's real keys and indexes, or nothing in plain text."""


class Attribution(NamedTuple):
    """One value's source. All but `value` and `place` is safe to export."""

    step_id: str
    tool: str
    """Empty for an answer. `*` stands for any name that nobody declared."""
    argument: str
    """For an answer, `id` or `figure`."""
    basis: Basis
    source_id: str | None
    field: str | None
    """The path in the source's result, such as `orders[].id`."""
    value: str
    weak: bool
    """The match may be a coincidence, as with a small number in a long text."""
    place: Callable[[], Place | None]
    """Searches the source's text, so it is called only when a reader needs the place."""
