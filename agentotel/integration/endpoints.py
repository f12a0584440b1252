"""What a provider's integration supplies: how to read its requests and responses, as JSON."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from agentotel.formats.fields import Json
from agentotel.model.step import Step


class EventSplitter:
    """Finds the server-sent events in bytes that are cut anywhere."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """Yields the data of each event that this chunk completes."""
        cut = chunk.rfind(b"\n") + 1
        if not cut:
            self._unfinished += chunk
            return
        lines = (bytes(self._unfinished) + chunk[:cut]).splitlines()
        self._unfinished = bytearray(chunk[cut:])
        for line in lines:
            if not line:
                if self._data:
                    data, self._data = b"\n".join(self._data), []
                    yield data
            elif line[:5] == b"data:":
                self._data.append(line[5:].strip())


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
