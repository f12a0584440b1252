"""Records spans as OTLP JSON lines."""

import os
from codecs import BOM_UTF8
from pathlib import Path

from agentotel.collector.otlp.refusal import Refusal
from agentotel.collector.otlp.request import JSON, TRACES, Destination, Export
from agentotel.collector.settings import SetupError
from agentotel.formats.otlp import otlp_json


class Recording(Destination):
    """Appends, so that a restart loses nothing. Only the owner may read: spans can hold prompts."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        try:
            self._file = open(path, "ab", 0, opener=_private)  # noqa: SIM115
            self._torn = _ends_mid_line(path)
        except OSError as error:
            raise SetupError(f"cannot write to {path}: {error.strerror}") from None

    def close(self) -> None:
        self._file.close()

    async def send(self, export: Export) -> bytes:
        if export.signal != TRACES:
            return b""
        line = _line(export)
        if b'"resourceSpans"' not in line:
            return b""
        rest = b"\n" + line if self._torn else line
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
                self._torn = bool(rest)
        except OSError as error:
            raise Refusal.for_now(f"cannot write to {self.name}: {error.strerror}") from None
        return b""


def _line(export: Export) -> bytes:
    if export.content_type == JSON:
        # JSON has line ends only between its tokens.
        return export.plain().removeprefix(BOM_UTF8).translate(None, b"\r\n") + b"\n"
    return otlp_json.line(export.message())


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _ends_mid_line(path: Path) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
