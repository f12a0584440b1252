"""A span, whichever encoding it came in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

Attributes = dict[str, Any]


class FormatError(ValueError):
    """Input that is not what it should be. The message names the cause."""


@contextmanager
def or_format_error(message: str) -> Iterator[None]:
    """Turns the errors that JSON of the wrong shape causes into a `FormatError`."""
    try:
        yield
    except FormatError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError):
        raise FormatError(message) from None


@dataclass(slots=True)
class Span:
    trace_id: str
    span_id: str
    parent_id: str | None
    name: str
    start: int
    end: int
    attributes: Attributes
    resource: Attributes = field(default_factory=dict)
    """Shared by the spans of one resource."""
    scope: str = ""
    client: bool = False
    """The span's kind is CLIENT."""
    failed: bool = False
    status_message: str = ""
    events: list[tuple[str, Attributes]] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """Ids of linked spans in the same trace."""
    dropped_attributes: int = 0
    logged: bool = False
    """A log record about the span with these ids. Its one event has the record's fields."""
