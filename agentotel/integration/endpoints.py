"""What a provider's integration supplies: how to read its requests and responses, as JSON."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from agentotel.formats.fields import Json
from agentotel.model.step import Step

# From an event's first line of data to the event's end.
_EVENT = re.compile(rb"\ndata:([^\n]*+(?:\n[^\n]++)*+)")
_OTHER_LINE = re.compile(rb"\n(?!data:)[^\n]*")


class EventSplitter:
    """Finds the server-sent events in bytes that are cut anywhere."""

    def __init__(self) -> None:
        self._unfinished = bytearray(b"\n")
        self._after_return = False

    @property
    def is_between_events(self) -> bool:
        """Whether the next bytes will begin an event whose text can be searched as it is."""
        return len(self._unfinished) == 1

    def feed(self, chunk: bytes) -> Iterable[bytes]:
        """Returns the data of each event that this chunk completes, with any space around it."""
        text = self._unfinished
        searched = len(text) - 1
        text += self._with_plain_line_ends(chunk)
        cut = text.rfind(b"\n\n", searched) + 1
        if not cut:
            return ()
        self._unfinished = text[cut:]
        events: list[bytes] = _EVENT.findall(text, 0, cut)
        if b"\n" in b"".join(events):
            return [_OTHER_LINE.sub(b"", event).replace(b"\ndata:", b"\n") for event in events]
        return events

    def _with_plain_line_ends(self, chunk: bytes) -> bytes:
        if not chunk:
            return chunk
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        if b"\r" in chunk:
            return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return chunk


class Assembler(Protocol):
    """Puts the events of one stream together."""

    def add(self, event: Json) -> bool:
        """Returns whether this is the stream's last event."""

    def body(self) -> Json:
        """What has come so far, in the form of a response that was not streamed."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One API of a provider. Its readers fill in the step, and leave what they read unchanged."""

    operation: str
    """`chat`, `text_completion`, `generate_content`, `embeddings` or `compact`."""
    read_request: Callable[[Step, Json], None]
    read_response: Callable[[Step, Json], None]
    """A stream that is left before this can set `finish_reason` counts as cancelled."""
    assembler: Callable[[], Assembler] | None = None
    splitter: Callable[[], EventSplitter] = EventSplitter
    last_event: bytes = b""
    """What a stream's last event always contains. Those before it can then be read in bulk."""
