"""Recorded files, recognised by their content."""

import gzip
import io
import json
import re
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import IO, Any, NamedTuple, cast

from agentotel.formats import taubench, transcript
from agentotel.formats.messages import saved
from agentotel.formats.otlp import jaeger, logs, otlp_json, tempo
from agentotel.formats.spans.span import FormatError, Span
from agentotel.formats.transcript import Transcript

MAX_LINE_BYTES = 64 * 2**20
MAX_DOCUMENT_BYTES = 512 * 2**20
MAX_PROBLEMS = 10
_DECODER = json.JSONDecoder()
_CUT_OFF = "the JSON is cut off"
# What is left of a number, a keyword or an escape when the text ends inside it.
_LAST_TOKEN = re.compile(r"[\w.+\\-]{0,12}\Z")
_BETWEEN_VALUES = re.compile(r"[\s\ufeff\[\],]*")
_LINE_OF_SPANS = re.compile(rb'\{\s*"resourceSpans"')
_EXPECTED = (
    "expected OTLP JSON (`resourceSpans`), a Jaeger or Tempo download or a transcript (`messages`)"
)


@dataclass(frozen=True, slots=True)
class Problem:
    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f', line {self.line}'}: {self.cause}"


class Entry(NamedTuple):
    """A JSON value of a file. A line of spans is left as bytes, for any process to parse."""

    file: str
    line: int
    value: Any

    def contents(self) -> Iterator[Transcript | list[Span] | Problem | None]:
        """Yield what it holds. A `None` follows each value that was readable."""
        values: Iterable[tuple[int, Any]] = [(self.line, self.value)]
        if isinstance(self.value, bytes):
            values = _parse(self.value, self.line)
        for line, value in values:
            try:
                if isinstance(value, FormatError):
                    raise value
                yield from _recognise(value, f"{self.file}:{line}")
                yield None
            except FormatError as error:
                yield Problem(self.file, line, str(error))


class Reading:
    """Splits one file into entries, and sums up what was wrong with them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._problems: list[Problem] = []
        self._line = self._unreadable = 0
        self._last_unreadable: int | None = 0
        self._is_readable = False
        self._broken: str | None = None

    def entries(self, file: io.BufferedReader) -> Iterator[Entry]:
        try:
            stream: Any = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            for line, value in _gather_messages(json_values(stream, _parse_unless_spans)):
                self._line = line
                yield Entry(self.name, line, value)
        except EOFError:
            self._broken = "the gzip data is cut off"
        except (OSError, zlib.error) as error:
            self._broken = f"cannot be read: {error}"

    def note(self, problem: Problem | None) -> None:
        """Take the outcome of each value, in order."""
        if problem is None:
            self._is_readable = True
        elif problem.line != self._last_unreadable:
            self._last_unreadable = problem.line
            self._unreadable += 1
            if self._unreadable <= MAX_PROBLEMS:
                self._problems.append(problem)

    def problems(self) -> Iterator[Problem]:
        # In a foreign file, every line has the same thing wrong with it.
        shown = self._problems if self._is_readable else self._problems[:1]
        yield from shown
        if hidden := self._unreadable - len(shown):
            yield Problem(self.name, None, f"{hidden} more lines cannot be read")
        if self._broken or not self._line:
            yield Problem(self.name, self._line + 1, self._broken or "the file is empty")


def _gather_messages(values: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """Messages that stand one on each line are one transcript."""
    for are_messages, group in groupby(values, lambda entry: saved.is_message(entry[1])):
        if are_messages:
            entries = list(group)
            yield entries[0][0], {"messages": [message for _, message in entries]}
        else:
            yield from group


def _recognise(value: Any, default_id: str) -> Iterator[Transcript | list[Span]]:
    match value:
        case {"resourceSpans": _}:
            yield otlp_json.read(value)
        case {"result": {"resourceSpans": _} as request}:  # Jaeger's v3 API
            yield otlp_json.read(request)
        case {"batches": batches} | {"trace": {"resourceSpans": batches}}:
            yield tempo.read(batches)
        case {"messages": _} | {"input": list()} | {"contents": list()}:
            yield transcript.read(value, default_id)
        case {"input": str(), "output": [{"type": _}, *_]}:
            yield transcript.read(value, default_id)
        case list():
            yield transcript.read({"messages": value}, default_id)
        case {"task_id": _, "reward": _, "traj": _}:
            yield taubench.read(value)
        case {"data": [{"spans": _}, *_] as traces}:
            yield from map(jaeger.read, traces)
        case {"traceID": _, "spans": _}:
            yield jaeger.read(value)
        case {"resourceLogs": _}:
            yield logs.read_json(value)
        case {"resourceMetrics": _}:
            pass  # The Collector's file exporter writes every signal to one file.
        case _:
            raise FormatError(f"not a recording: {_EXPECTED}")


def _parse_unless_spans(line: bytes, number: int) -> Iterable[tuple[int, Any]]:
    return [(number, line)] if _LINE_OF_SPANS.match(line) else _parse(line, number)


def json_values(
    stream: IO[bytes], parse_line: Callable[[bytes, int], Iterable[tuple[int, Any]]] | None = None
) -> Iterator[tuple[int, Any]]:
    """Each JSON value with its line, or a `FormatError` in its place."""
    if cast(io.BufferedReader, stream).peek(2).startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        # Windows PowerShell writes this when output is redirected to a file.
        stream = io.BytesIO(_whole_document(b"", stream).decode("utf-16", "replace").encode())
    lines = enumerate(iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1)
    filled = ((number, raw) for number, raw in lines if _trimmed(raw))
    start, first = next(filled, (0, b""))
    if len(first) > MAX_LINE_BYTES:
        yield from _parse(_whole_document(first, stream), start)
        return
    number, values = start, list(_parse(first, start))
    if values and isinstance(values[-1][1], FormatError):
        number, second = next(filled, (start, b""))
        if _is_one_document(_trimmed(first), second):
            blank = b"\n" * (number - start - 1)
            yield from _parse(_whole_document(first + blank + second, stream), start)
            return
        values += _parse(second, number)
    yield from values
    while raw := stream.readline(MAX_LINE_BYTES + 1):
        number += 1
        if len(raw) <= MAX_LINE_BYTES:
            yield from (parse_line or _parse)(raw, number)
            continue
        yield number, FormatError(f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
        while raw and not raw.endswith(b"\n"):
            raw = stream.readline(2**20)


def _whole_document(beginning: bytes, stream: IO[bytes]) -> bytes:
    """Reads in pieces, because `read(limit)` reserves the whole limit before it reads."""
    document = io.BytesIO()
    document.write(beginning)
    while document.tell() <= MAX_DOCUMENT_BYTES and (piece := stream.read(2**20)):
        document.write(piece)
    return document.getvalue()


def _is_one_document(first: bytes, second: bytes) -> bool:
    """Whether a first line that is no JSON by itself goes on in the next, or is just damaged."""
    if first.startswith(b"{"):
        return first.endswith(b"[") or not second.startswith(b"{")
    return first.startswith(b"[")


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(BOM_UTF8).strip()


def _parse(data: bytes, first_line: int) -> Iterator[tuple[int, Any]]:
    """Values in a row or in an array, one at a time, so that a fault loses only what follows."""
    if len(data) > MAX_DOCUMENT_BYTES:
        limit = f"{MAX_DOCUMENT_BYTES >> 20} MiB"
        yield first_line, FormatError(f"a JSON document may have {limit}; write one run per line")
        return
    line, position, counted = first_line, 0, 0
    data = _trimmed(data)
    try:
        text = data.decode()
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            line += text.count("\n", counted, gap.end())
            counted = gap.end()
            value, position = _DECODER.raw_decode(text, counted)
            opening = text.rfind("[", gap.start(), gap.end())
            if opening >= 0 and saved.is_message(value):  # A bare list of messages is one value.
                value, position = _DECODER.raw_decode(text, opening)
            yield line, value
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        # A cut may fall inside a character.
        cut = error.reason == "unexpected end of data"
        yield line, FormatError(_CUT_OFF if cut else f"not UTF-8 text; {_EXPECTED}, in UTF-8")
    except json.JSONDecodeError as error:
        yield first_line + error.lineno - 1, FormatError(_explain(error))
    except (ValueError, RecursionError):
        yield line, FormatError("the JSON is nested too deeply, or has a number that is too long")
    else:
        if text.startswith("[") and not text.endswith("]"):
            yield line, FormatError(f"{_CUT_OFF}: its array is never closed")
        elif text and not position:
            yield line, FormatError("there are no runs in it")


def _explain(error: json.JSONDecodeError) -> str:
    if not error.doc.startswith(("{", "[")):
        return f"not JSON; {_EXPECTED}"
    if error.msg.startswith("Unterminated") or _LAST_TOKEN.match(error.doc, error.pos):
        return _CUT_OFF
    return f"not valid JSON at column {error.colno}: {error.msg}"
