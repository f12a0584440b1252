"""Everything that an agent could have read, searchable at a flat cost."""

import re
import string
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.offers import Offer, describe
from agentotel.model.lazy import lazy
from agentotel.model.messages import ToolSpec
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step
from agentotel.text import arithmetic, fields, numbers

# Below this much text, scanning is cheaper than indexing.
_SCAN_LIMIT = 64 * 1024
_SCAN_SOURCES = 48
_INDEX_SLOWNESS = 16
# Indexing a text costs about as much as scanning it this many times.
_SCANS_BEFORE_INDEXING = 100
_ALPHANUMERIC = frozenset(string.ascii_letters + string.digits)
_SEPARATOR = re.compile(r"[^a-z0-9]")
_TOKEN_BYTES = bytes(byte if byte < 128 and chr(byte).isalnum() else 32 for byte in range(256))
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|\n\s*\\?|[nrt]|(/))")
_SEPARATORS = bytes(byte for byte in range(256) if _TOKEN_BYTES[byte] == 32)


class Origin(StrEnum):
    """Where a source's text came from."""

    USER = "user"
    SYSTEM = "system"
    TRUSTED = "trusted"
    SCHEMA = "schema"
    EARLIER_REPLY = "earlier_reply"
    """The agent's words from before this run, which were checked then."""
    RESULT = "result"
    DOCUMENT = "document"


TOOL_ORIGINS = (Origin.RESULT, Origin.DOCUMENT)


@dataclass(eq=False)
class Source:
    """One text that the agent was given."""

    origin: Origin
    text: str
    step: Step
    call: Call | None
    number: int

    @lazy
    def folded(self) -> str:
        return fold(self.text)

    @lazy
    def squashed(self) -> bytes:
        return squash(self.folded)

    @lazy
    def fields(self) -> list[fields.Field]:
        return fields.read(self.text)

    @lazy
    def numbers(self) -> arithmetic.Pool:
        return arithmetic.Pool(numbers.numbers(self.text))

    @lazy
    def columns(self) -> list[list[float]]:
        return numbers.columns(self.fields)

    def has_read(self, part: Literal["fields", "numbers", "columns"]) -> bool:
        """Whether that part has been worked out already."""
        return part in vars(self)

    def echoes(self, folded: str) -> bool:
        """A result that repeats its own call's argument is no source for it."""
        call = self.call
        return bool(call and not call.context and contains(fold(call.raw_arguments or ""), folded))


def fold(text: str) -> str:
    """Lower case, with the escapes of JSON, YAML and Python undone."""
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text)
    return text.lower()


def _unescape(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    if "\n" in escape[0]:
        return ""
    return escape[2] or " "


def tokens(folded: str) -> list[bytes]:
    """Runs of ASCII letters and digits, so that ids stand out in scripts without spaces too."""
    return folded.encode("ascii", "replace").translate(_TOKEN_BYTES).split()


def squash(folded: str) -> bytes:
    return folded.encode("ascii", "replace").translate(None, _SEPARATORS)


def contains(text: str, value: str) -> bool:
    """Whether `value` is in `text` as a whole, not as part of a longer word or number."""
    at = text.find(value)
    while at >= 0:
        end = at + len(value)
        if not (text[at - 1 : at] in _ALPHANUMERIC and value[:1] in _ALPHANUMERIC) and not (
            text[end : end + 1] in _ALPHANUMERIC and value[-1:] in _ALPHANUMERIC
        ):
            return True
        at = text.find(value, at + 1)
    return False


class Sources:
    """A run's sources in order, with an index once scanning them has become the dearer way."""

    def __init__(self, step_limit: int) -> None:
        self.all: list[Source] = []
        self.size = 0
        self.missing: UncheckedReason | None = None
        """Why the agent may have known more than is here."""
        self.step_limit = step_limit
        self._size_limit = step_limit
        """The size at which the current step has added all that it may."""
        self._index: defaultdict[bytes, list[Source]] = defaultdict(list)
        self._indexed = 0
        self._indexed_size = 0
        self._offset = 0
        """How much of the next source is indexed."""
        self._long_scans = 0
        self._schemas: set[str] = set()
        self._by_origin: defaultdict[Origin, list[Source]] = defaultdict(list)

    def __len__(self) -> int:
        return len(self.all)

    @property
    def has_request(self) -> bool:
        """Whether a user has spoken, even without words."""
        return Origin.USER in self._by_origin

    @property
    def backlog(self) -> int:
        """The characters that are not indexed yet, and that each search has to scan."""
        return self.size - self._indexed_size

    def with_origin(self, origin: Origin) -> list[Source]:
        return self._by_origin.get(origin, [])

    def next_step(self) -> None:
        self._size_limit = self.size + self.step_limit

    def miss(self, why: UncheckedReason, when: object = True) -> None:
        if when and self.missing is None:
            self.missing = why

    def add(self, origin: Origin, text: str, step: Step, call: Call | None = None) -> None:
        same_origin = self._by_origin[origin]
        room = self._size_limit - self.size
        if len(text) > room:
            self.miss(UncheckedReason.LIMIT)
            text = text[:room]
        if not text:
            return
        source = Source(origin, text, step, call, len(self.all))
        self.all.append(source)
        same_origin.append(source)
        self.size += len(text)
        if self.backlog > self.step_limit:
            self._extend_index()  # No search should have to scan more than a step may add.

    def _count_scan(self) -> None:
        """Most runs search a few times, and so an index is made only for one that goes on."""
        if self.backlog > _SCAN_LIMIT or len(self.all) - self._indexed > _SCAN_SOURCES:
            self._long_scans += 1
            if self._long_scans > _SCANS_BEFORE_INDEXING:
                self._extend_index()

    def _extend_index(self) -> None:
        """Index a step's share of the backlog. What is left is scanned until its turn comes."""
        share = self.step_limit // _INDEX_SLOWNESS
        while share > 0 and self._indexed < len(self.all):
            source = self.all[self._indexed]
            boundary = _SEPARATOR.search(source.folded, self._offset + share)
            end = boundary.start() if boundary else len(source.folded)
            for token in set(tokens(source.folded[self._offset : end])):
                holders = self._index[token]
                if not holders or holders[-1] is not source:
                    holders.append(source)
            share -= end - self._offset
            self._offset = end
            if not boundary:
                self._offset = 0
                self._indexed += 1
                self._indexed_size += len(source.text)

    def add_offer(self, offer: Offer, step: Step) -> None:
        if self._schemas:
            self.add_schemas(offer.tools, step)
        elif offer.tools:
            self._schemas |= offer.names
            self.add(Origin.SCHEMA, offer.text, step)

    def add_schemas(self, specs: tuple[ToolSpec, ...], step: Step) -> None:
        new = [spec for spec in specs if spec.name not in self._schemas]
        if new:
            self._schemas |= {spec.name for spec in new}
            self.add(Origin.SCHEMA, describe(new), step)

    def holding(self, folded: str, before: int) -> Iterator[Source]:
        """The sources, among the first `before`, that contain a value. Oldest first."""
        self._count_scan()
        indexed = self._indexed  # Another search may index more before this one ends.
        if indexed:
            lists = [self._index.get(token, []) for token in tokens(folded)[:8]]
            end = min(before, indexed)
            for source in min(lists, key=len) if lists else self.all[:end]:
                if source.number < end and contains(source.folded, folded):
                    yield source
        for source in self.all[indexed:before]:
            if folded in source.folded and contains(source.folded, folded):
                yield source

    def holding_loosely(self, folded: str, before: int) -> Source | None:
        """A source with the same letters and digits in a row, however they are punctuated."""
        squashed = squash(folded)
        # No index helps here, so a long run is searched at its two ends.
        early = self.all[: min(before, _SCAN_SOURCES)]
        late = self.all[max(_SCAN_SOURCES, before - _SCAN_SOURCES) : before]
        return next((s for s in (*early, *late) if squashed and squashed in s.squashed), None)
