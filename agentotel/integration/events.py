"""Reads the framing of server-sent events."""

import re
from collections.abc import Iterable

# From an event's first line of data to the event's end.
_EVENT = re.compile(rb"\ndata:([^\n]*+(?:\n[^\n]++)*)")
_OTHER_LINE = re.compile(rb"\n(?!data:)[^\n]*")
_INSIDE_STRING = rb'[^"\\\n]*+(?:\\.[^"\\\n]*+)*'


class TextRuns:
    """Makes one event of neighbours that are the same in every byte but for their piece of text.

    Most of a stream is such runs, and the one event means the same and is parsed once.

    The patterns `before` and `after` match the JSON around the text, and must leave no room for
    anything else that adds up from one event to the next. `padding` matches what differs between
    events and is never read.
    """

    def __init__(self, before: bytes, after: bytes, padding: bytes) -> None:
        head = rb"(\n(?:event:[^\n]*+\n)?data:[^\n]*%b)" % before
        tail = rb"(%b[^\n]*+\n)(?=\n)" % after
        repeats = rb"(?:\1%b\2(?=\n))+" % _INSIDE_STRING
        self._run = re.compile(head + _INSIDE_STRING + tail + repeats)
        self._text = re.compile(b"%b(%b)" % (before, _INSIDE_STRING))
        self._padding = re.compile(padding)

    def join(self, events: bytes) -> bytes:
        """Returns the events, which each stand between line ends, with every run made one."""
        return self._run.sub(self._as_one, self._padding.sub(b"", events))

    def _as_one(self, run: re.Match[bytes]) -> bytes:
        head, tail = run.groups()
        if (head + tail).count(b'"delta"') != 1:  # Each event has several choices.
            return run[0]
        return b"".join([head, *self._text.findall(run[0]), tail])


class EventSplitter:
    """Finds the server-sent events in bytes that are cut anywhere."""

    def __init__(self, runs: TextRuns | None = None) -> None:
        self._runs = runs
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
        whole = bytes(text[: cut + 1])
        events: list[bytes] = _EVENT.findall(self._runs.join(whole) if self._runs else whole)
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
