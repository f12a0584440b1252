"""Server-sent events, from bytes that are cut anywhere."""

from collections.abc import Iterator


class EventSplitter:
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
