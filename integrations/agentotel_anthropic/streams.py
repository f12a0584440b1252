"""Streamed messages: server-sent events, or on Bedrock, AWS's binary frames."""

import base64
import json
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator

from agentotel.integration import EventSplitter, Json, TextRuns, pick

# A delta's field, and the field of the block that it adds to.
_DELTAS = {"text": "text", "thinking": "thinking", "partial_json": "input"}
_RUNS = TextRuns(
    before=rb'"delta": ?\{"type": ?"\w+_delta", ?"(?:text|thinking|partial_json)": ?"',
    after=rb'"\}',
    padding=rb"  {0,31}+(?=\}\n)",
)
_PRELUDE = struct.Struct(">II4x")  # The frame's length, its headers' length, and a checksum.
_CHECKSUM_BYTES = 4


class Events:
    def __init__(self) -> None:
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}
        self._deltas: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: Json) -> bool:
        kind = event.get("type")
        index = event.get("index")
        if not isinstance(index, int):
            index = 0
        delta = event.get("delta")
        if not isinstance(delta, dict):
            delta = {}
        if kind == "content_block_delta":
            for key, piece in delta.items():
                if key in _DELTAS and piece and isinstance(piece, str):
                    self._deltas[index, _DELTAS[key]].append(piece)
                elif key == "citation":
                    self._blocks.setdefault(index, {})["citations"] = [piece]
        elif kind == "content_block_start":
            self._blocks[index] = pick(dict, event, "content_block") or {}
        elif kind == "message_start":
            self._message = pick(dict, event, "message") or {}
            self._blocks = dict(enumerate(pick(list, self._message, "content") or ()))
            # The first count of the output is a placeholder.
            self._usage = (pick(dict, self._message, "usage") or {}) | {"output_tokens": None}
        elif kind == "message_delta":
            self._message |= delta
            usage = pick(dict, event, "usage") or {}
            self._usage |= {key: value for key, value in usage.items() if value is not None}
        return kind == "message_stop"

    def body(self) -> Json:
        blocks = dict(self._blocks)
        for (index, field), pieces in self._deltas.items():
            block = blocks.get(index, {})
            blocks[index] = block | {field: (pick(str, block, field) or "") + "".join(pieces)}
        return self._message | {"content": list(blocks.values()), "usage": self._usage}


class Frames(EventSplitter):
    """A binary stream starts with the zero byte of a length, which no text does."""

    def __init__(self) -> None:
        super().__init__(_RUNS)
        self._binary: bool | None = None
        self._buffer = bytearray()

    @property
    def is_between_events(self) -> bool:
        return self._binary is False and super().is_between_events

    def feed(self, chunk: bytes) -> Iterable[bytes]:
        if self._binary is None and chunk:
            self._binary = chunk[0] == 0
        return self._frames(chunk) if self._binary else super().feed(chunk)

    def _frames(self, chunk: bytes) -> Iterator[bytes]:
        self._buffer += chunk
        while len(self._buffer) >= _PRELUDE.size:
            length, headers = _PRELUDE.unpack_from(self._buffer)
            if not _PRELUDE.size < length <= len(self._buffer):
                return
            payload = self._buffer[_PRELUDE.size + headers : length - _CHECKSUM_BYTES]
            del self._buffer[:length]
            if event := pick(str, json.loads(payload or b"{}"), "bytes"):
                yield base64.b64decode(event)
            else:  # Every other frame is an exception.
                yield json.dumps({"error": payload.decode(errors="replace") or "error"}).encode()
