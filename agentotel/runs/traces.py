"""Holds the spans of files by trace until all are read. Each trace is then checked on its own."""

import pickle
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from agentotel.analysis.engine import FaultHandler
from agentotel.analysis.rule import Policy
from agentotel.formats import dialects
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model.run import Record, Run
from agentotel.model.step import Step, StepKind
from agentotel.model.step_copies import changed
from agentotel.runs.duplicates import RecentCalls
from agentotel.runs.feedback import outcome_in
from agentotel.runs.packing import pack
from agentotel.runs.table import RunTable

_IN_MEMORY_BYTES = 64 * 2**20
_LARGE_TRACE_BYTES = 16 * 2**20
_HELD_BYTES = 400 * 2**20
_CLOSED_AT_ONCE = 1000
# A model call's duplicate may be this many calls further on. `RecentCalls` remembers both.
_CALLS_APART = 25_000
_SHOWN_OF_RESOURCE = ("service.name", "service.version")

Records = bytes | list[Record]
"""They are packed, unless a value in them is nested too deeply for that."""
_Place = tuple[int, int] | list[Record]
"""The start and the length of packed records in the spool. The others stay in memory."""


class Part(NamedTuple):
    """What one line of a file has of one trace."""

    trace_id: str
    records: Records
    is_feedback: bool
    has_agents: bool
    chats: list[Step]
    """The model calls, without their requests. Another trace may have a duplicate of one."""


def parts_of(spans: list[Span]) -> list[Part]:
    groups: dict[tuple[str, bool], list[Record]] = defaultdict(list)
    resources = {id(span.resource): span.resource for span in spans}
    briefs = {key: _brief(resource) for key, resource in resources.items()}
    for span in spans:
        record = dialects.read(span)._replace(resource=briefs[id(span.resource)])
        groups[record.trace_id, outcome_in(record) is not None].append(record)
    parts = []
    for (trace_id, is_feedback), records in groups.items():
        steps = [record.body for record in records if isinstance(record.body, Step)]
        has_agents = len(steps) < len(records) or any(s.kind is not StepKind.OTHER for s in steps)
        chats = [_without_request(step) for step in steps if step.is_chat]
        parts.append(Part(trace_id, _packed(records), is_feedback, has_agents, chats))
    return parts


def _brief(resource: Attributes) -> Attributes:
    """Return what runs show of a resource, and a hash that tells its host from the others.

    A line has each resource once, where its parts would repeat it for every trace.
    """
    whole = ascii(sorted(resource.items())).encode()
    shown = {key: resource[key] for key in _SHOWN_OF_RESOURCE if key in resource}
    return shown | {"hash": blake2b(whole, digest_size=8).digest()}


def _without_request(chat: Step) -> Step:
    return changed(chat, input_messages=None, tools=None, continues=None, input=None)


def _packed(records: list[Record]) -> Records:
    try:
        return pack(records)
    except RecursionError:
        return records


class Trace(NamedTuple):
    """All that the files have of one trace."""

    id: str
    source: str
    parts: Iterable[Records]
    is_large: bool
    """Its parts are read one at a time, and so only in this process."""
    is_duplicate: bool
    """Its root is a model call that another trace has too."""
    cut_short: bool

    def runs(self, on_fault: FaultHandler, policy: Policy | None) -> Iterator[Run]:
        recent_calls = _SeenElsewhere() if self.is_duplicate else None
        table = RunTable(on_fault=on_fault, policy=policy, recent_calls=recent_calls)
        for part in self.parts:
            records = pickle.loads(part) if isinstance(part, bytes) else part
            closed = table.add(records, now=0, live=False).closed
            while table.size > _HELD_BYTES and table.has_ended_runs:
                closed += table.close_ended(_CLOSED_AT_ONCE).closed
            yield from (each.run for each in closed)
        while len(table) > _CLOSED_AT_ONCE and table.has_ended_runs:
            yield from (each.run for each in table.close_ended(_CLOSED_AT_ONCE).closed)
        yield from (each.run for each in table.close_all(self.cut_short).closed)


class _SeenElsewhere(RecentCalls):
    def is_duplicate(self, chat: Step) -> bool:
        return True


@dataclass(slots=True)
class _Places:
    """Where a trace's parts are."""

    parts: list[_Place] = field(default_factory=list)
    size: int = 0
    is_duplicate: bool = False


class TraceSpool:
    """Keeps the parts in memory, and past a limit in a temporary file that has no name."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._places: dict[str, _Places] = defaultdict(_Places)
        self._sources: dict[str, str] = {}
        """For each trace that has an agent's span, the file of the first."""
        self._recent_calls = RecentCalls()
        self._chat_count = 0
        self._root_chats: deque[tuple[int, Step]] = deque()

    def __len__(self) -> int:
        return len(self._sources)

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, it tries again to write what `add` could not.
            self._file.close()

    def add(self, part: Part, source: str) -> None:
        """Raises `OSError` when the temporary file cannot be written."""
        places = self._places[part.trace_id]
        # Feedback goes first, since the runs of a very large trace close early.
        places.parts.insert(0 if part.is_feedback else len(places.parts), self._write(part.records))
        places.size += len(part.records)
        if part.has_agents:
            self._sources.setdefault(part.trace_id, source)
        for chat in part.chats:
            self._recent_calls.note(chat, live=False)
            self._chat_count += 1
            if chat.is_root and chat.emitter is not None:
                self._root_chats.append((self._chat_count, chat))
        self._find_duplicates(up_to=self._chat_count - _CALLS_APART)

    def _find_duplicates(self, up_to: int) -> None:
        while self._root_chats and self._root_chats[0][0] <= up_to:
            _, chat = self._root_chats.popleft()
            self._places[chat.trace_id].is_duplicate = self._recent_calls.is_duplicate(chat)

    def traces(self, cut_short: bool) -> Iterator[Trace]:
        """Yield the traces in the order in which an agent's span of each was first read."""
        self._find_duplicates(up_to=self._chat_count)
        for trace_id, source in self._sources.items():
            places = self._places.pop(trace_id)
            is_large = places.size > _LARGE_TRACE_BYTES
            unread = map(self._read, places.parts)
            parts = unread if is_large else list(unread)
            yield Trace(trace_id, source, parts, is_large, places.is_duplicate, cut_short)

    def _write(self, records: Records) -> _Place:
        if isinstance(records, list):
            return records
        place = self._file.tell(), self._file.write(records)
        self._file.flush()
        return place

    def _read(self, place: _Place) -> Records:
        if isinstance(place, list):
            return place
        start, length = place
        self._file.seek(start)
        return self._file.read(length)
