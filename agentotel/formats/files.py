"""Recorded files, recognised by their content."""

import gzip
import io
import json
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from agentotel.formats import jaeger, otlp_json, transcript
from agentotel.formats.span import FormatError, Span
from agentotel.formats.transcript import Transcript

MAX_LINE_BYTES = 64 * 2**20
MAX_DOCUMENT_BYTES = 512 * 2**20
MAX_PROBLEMS = 10
# An array or indented JSON, as against one value to a line.
_OPENS_DOCUMENT = re.compile(rb'\[\s*($|[{\]])|\{\s*($|"\w+"\s*:\s*[\[{]+$)')
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\[\],]*")
_EXPECTED = "expected OTLP JSON (`resourceSpans`), a Jaeger download or a transcript (`messages`)"


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f', line {self.line}'}: {self.cause}"


def read(name: str, file: io.BufferedReader) -> Iterator[Transcript | list[Span] | Problem]:
    """Everything readable in a file, with a `Problem` in place of each part that is not."""
    line = unreadable = 0
    try:
        stream: Any = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
        for line, value in _values(stream):
            try:
                if isinstance(value, FormatError):
                    raise value
                yield from _recognise(value, f"{name}:{line}")
            except FormatError as error:
                unreadable += 1
                if unreadable <= MAX_PROBLEMS:
                    yield Problem(name, line, str(error))
        if unreadable > MAX_PROBLEMS:
            yield Problem(name, None, f"{unreadable - MAX_PROBLEMS} more lines cannot be read")
    except EOFError:
        yield Problem(name, line + 1, "the gzip data is cut off")
    except (OSError, zlib.error) as error:
        yield Problem(name, line + 1, f"cannot be read: {error}")
    else:
        if not line:
            yield Problem(name, 1, "the file is empty")


def _recognise(value: Any, default_id: str) -> Iterator[Transcript | list[Span]]:
    match value:
        case {"resourceSpans": _}:
            yield otlp_json.read(value)
        case {"result": {"resourceSpans": _} as request}:  # Jaeger's v3 API
            yield otlp_json.read(request)
        case {"messages": _}:
            yield transcript.read(value, default_id)
        case {"data": [{"spans": _}, *_] as traces}:
            yield from map(jaeger.read, traces)
        case {"traceID": _, "spans": _}:
            yield jaeger.read(value)
        case {"resourceMetrics": _} | {"resourceLogs": _}:
            pass  # The Collector's file exporter writes every signal to one file.
        case _:
            raise FormatError(f"not a recording: {_EXPECTED}")


def _values(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line, or a `FormatError` in its place."""
    number, first = 0, True
    while raw := stream.readline(MAX_LINE_BYTES + 1):
        number += 1
        line = raw.removeprefix(BOM_UTF8).strip()
        if not line:
            continue
        if first and (_OPENS_DOCUMENT.match(line) or len(raw) > MAX_LINE_BYTES):
            yield from _document(raw + stream.read(MAX_DOCUMENT_BYTES), number)
            return
        first = False
        if len(raw) > MAX_LINE_BYTES:
            yield number, FormatError(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
            while raw and not raw.endswith(b"\n"):
                raw = stream.readline(2**20)
            continue
        try:
            yield number, json.loads(line.decode())
        except (ValueError, RecursionError) as error:
            yield number, _explain(error)


def _document(data: bytes, line: int) -> Iterator[tuple[int, Any]]:
    """Values in a row or in an array, one at a time, so that a fault loses only what follows."""
    if len(data) > MAX_DOCUMENT_BYTES:
        limit = MAX_DOCUMENT_BYTES >> 20
        yield line, FormatError(f"one JSON document may have {limit} MiB; write one run per line")
        return
    decoder, position, first_line, found = json.JSONDecoder(), 0, line, False
    try:
        text = data.decode("utf-8-sig")
        counted = 0
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            line += text.count("\n", counted, gap.end())
            counted, found = gap.end(), True
            value, position = decoder.raw_decode(text, gap.end())
            yield line, value
        if text.lstrip().startswith("[") and not text.rstrip().endswith("]"):
            yield line, FormatError("the JSON is cut off: its array is never closed")
        elif not found:
            yield line, FormatError("the file holds no runs")
    except json.JSONDecodeError as error:
        yield first_line + error.lineno - 1, _explain(error)
    except (ValueError, RecursionError) as error:
        yield line, _explain(error)


def _explain(error: Exception) -> FormatError:
    if isinstance(error, UnicodeDecodeError):
        return FormatError(f"not UTF-8 text; {_EXPECTED}, saved as UTF-8")
    if not isinstance(error, json.JSONDecodeError):
        return FormatError("the JSON is nested too deeply, or holds a number that is too long")
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return FormatError("the JSON is cut off")
    return FormatError(f"not valid JSON at column {error.colno}: {error.msg}")
