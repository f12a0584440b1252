"""What a conversation has done so far, as far as a policy asks about it."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from agentotel.analysis.sources import fold
from agentotel.model import jsontext
from agentotel.model.lazy import lazy
from agentotel.policies.tools import ToolSet

_EMPTY_BYTES, _ENTRY_BYTES = 2048, 512


def identity(value: Any) -> str:
    """The same for 7, 7.0 and "7", since tools and models disagree on the type of an id."""
    if type(value) is str:
        return value
    return jsontext.as_text(
        int(value) if isinstance(value, float) and value.is_integer() else value
    )


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@dataclass(eq=False)
class Past:
    """A step that succeeded."""

    name: str
    arguments: dict[str, Any] | None
    text: str | None
    number: int = 0
    retold: int | None = None
    """For a call that was only read in a model's history, its entry in `Memory.known`."""

    @lazy
    def result(self) -> Any:
        return jsontext.parse(self.text)

    @lazy
    def folded(self) -> str:
        return fold(self.text or "")

    def identities(self, argument: str) -> set[str]:
        """A call with a list of ids was a call about each."""
        if self.arguments is None or argument not in self.arguments:
            return set()
        value = self.arguments[argument]
        if isinstance(value, list):
            return {identity(value), *map(identity, value)}
        return {identity(value)}

    def matches(self, wanted: Mapping[str, Any]) -> bool:
        return all(identity(value) in self.identities(name) for name, value in wanted.items())


class Memory:
    def __init__(self) -> None:
        self.phase: str | None = None
        self.approvals: list[Past] = []
        self.running: dict[str, Past] = {}
        """Calls that were let through and have not ended, by span id."""
        self.known: set[int] = set()
        """Recognises a call when a later turn's history repeats it."""
        self.size, self.count = _EMPTY_BYTES, 0
        self.lock = threading.RLock()
        """Runs of one conversation may overlap."""
        self._by_name: dict[str, list[Past]] = {}
        self._unrecorded: set[str] = set()
        self._indexes: dict[tuple[str, str], tuple[int, dict[str, list[Past]]]] = {}

    def add(self, past: Past, size: int) -> None:
        self.count = past.number = self.count + 1
        self.size += _ENTRY_BYTES + 4 * size
        if past.arguments is None:
            self._unrecorded.add(past.name.lower())
        self._by_name.setdefault(past.name.lower(), []).append(past)

    def absorb(self, later: "Memory") -> None:
        with self.lock:
            for past in sorted(chain(*later._by_name.values()), key=lambda past: past.number):
                if past.retold not in self.known:
                    self.add(past, len(past.text or ""))
            self.phase = later.phase or self.phase
            self.approvals += later.approvals
            self.running |= later.running
            self.known |= later.known

    def find(self, tools: ToolSet, wanted: Mapping[str, Any]) -> list[Past]:
        """The calls with the wanted arguments, oldest first. Do not change the list."""
        if tools.sole:
            return self._find(tools.sole, wanted)
        groups = [self._find(name, wanted) for name in tools.among(self._by_name)]
        if len(groups) == 1:
            return groups[0]
        return sorted(chain(*groups), key=lambda past: past.number)

    def lacks_arguments(self, tools: ToolSet) -> bool:
        return bool(self._unrecorded and tools.among(self._unrecorded))

    def _find(self, name: str, wanted: Mapping[str, Any]) -> list[Past]:
        found = self._by_name.get(name, [])
        if not (found and wanted):
            return found
        argument = next(iter(wanted))
        known = self._indexes.get((name, argument))
        index = known[1] if known and known[0] == len(found) else self._index(name, argument)
        found = index.get(identity(wanted[argument]), [])
        return found if len(wanted) == 1 else [past for past in found if past.matches(wanted)]

    def _index(self, name: str, argument: str) -> dict[str, list[Past]]:
        with self.lock:
            indexed, index = self._indexes.get((name, argument)) or (0, {})
            new = self._by_name[name][indexed:]
            for past in new:
                for key in past.identities(argument):
                    index.setdefault(key, []).append(past)
            self._indexes[name, argument] = indexed + len(new), index
        return index
