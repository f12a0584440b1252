"""What a conversation has done so far, as far as a policy asks about it."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.sources import contains, fold
from agentotel.model import jsontext
from agentotel.model.lazy import lazy
from agentotel.model.run import UncheckedReason
from agentotel.policies import gaps
from agentotel.policies.coercion import arguments_of
from agentotel.policies.file.tools import ToolSet, spelled

MAX_BYTES = 16 * 2**20
ANY = "*"
_EMPTY_BYTES = 2048
_ENTRY_BYTES = 512
_KEY_BYTES = 96
_BULKY_CHARACTERS = 512


def identity(value: Any) -> str:
    """Returns one key for 7, 7.0 and "7", since tools and models disagree on an id's type."""
    if type(value) is str:
        return value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return jsontext.as_text(value)


@dataclass(eq=False)
class PastCall:
    """A step that succeeded, or a call that is in progress."""

    name: str
    arguments: dict[str, Any] | None
    text: str | None
    number: int = 0
    history_key: int | None = None
    """For a call that was only read in a model's history, its entry in `Memory.known`."""
    has_gaps: bool = False
    """The marks in its arguments and result stand for parts that are missing."""
    only_reads: bool = False

    @lazy
    def characters(self) -> int:
        return len(jsontext.dump(self.arguments)) + len(self.text or "")

    @lazy
    def result(self) -> Any:
        return jsontext.parse(self.text)

    @lazy
    def folded(self) -> str:
        return fold(self.text or "")

    def identities(self, argument: str) -> set[str]:
        """A call with a list of ids was a call about each."""
        argument = spelled(argument, self.arguments or ())
        if self.arguments is None or argument not in self.arguments:
            return set()
        value = self.arguments[argument]
        if isinstance(value, list):
            return {identity(value), *map(identity, value)}
        return {identity(value)}

    def matches(self, wanted: Mapping[str, Any]) -> bool:
        return all(identity(value) in self.identities(name) for name, value in wanted.items())

    def may_match(self, wanted: Mapping[str, Any]) -> bool:
        return all(self.lacks(name) or self.matches({name: wanted[name]}) for name in wanted)

    def gives(self, values: list[str]) -> bool:
        return all(value and contains(self.folded, value) for value in values)

    def lacks(self, argument: str) -> bool:
        return self.arguments is None or (self.has_gaps and gaps.lacks(self.arguments, argument))

    def without_bulk(self) -> "PastCall":
        arguments = gaps.without_bulk(self.arguments)
        text = self.text and jsontext.as_text(gaps.without_bulk(self.result))
        return PastCall(self.name, arguments, text, self.number, self.history_key, has_gaps=True)


class Memory:
    """The facts of one conversation. Its runs may overlap, so hold `lock` to use them."""

    def __init__(self) -> None:
        self.phase: str | None = None
        self.phase_is_forgotten = False
        self.approvals: list[PastCall] = []
        self.running: dict[str, PastCall] = {}
        """Calls that were let through and have not ended, by span id."""
        self.known: set[int] = set()
        """Recognises a call when a later turn's history repeats it."""
        self.forgotten: set[str] = set()
        """The tools, in lower case, that had calls which are no longer here. It may hold `ANY`."""
        self.checkpoints: dict[str, str] = {}
        """By thread, the checkpoint at which a framework last left this process."""
        self.tools_in_messages: set[str] | None = None
        """If a part of the past is known only from messages, the tools that models asked for."""
        self._calls_size = 0
        self.bulk = 0
        """The part of `size` that is in calls with large arguments or results."""
        self.count = 0
        self.lock = threading.RLock()
        self._by_name: dict[str, list[PastCall]] = {}
        self._bulky: set[PastCall] = set()
        self._lacking: dict[str, set[str]] = {}
        """By tool, the arguments that are not known for all of its calls. It may hold `ANY`."""
        self._indexes: dict[tuple[str, str], tuple[int, dict[str, list[PastCall]]]] = {}

    @property
    def size(self) -> int:
        """Roughly the bytes held."""
        approvals = sum(_ENTRY_BYTES + 4 * approval.characters for approval in self.approvals)
        keys = _KEY_BYTES * (len(self.known) + 2 * len(self.checkpoints))
        return _EMPTY_BYTES + self._calls_size + approvals + keys

    @property
    def tools(self) -> set[str]:
        """The tools that were called, in lower case."""
        return {*self._by_name, *self.forgotten}

    def add(self, past: PastCall) -> None:
        self._make_room()
        self.count = past.number = self.count + 1
        self._by_name.setdefault(past.name.lower(), []).append(past)
        self._weigh(past, _ENTRY_BYTES, past.characters)
        self._note_gaps(past)

    def add_known(self, key: int) -> None:
        self._make_room()
        self.known.add(key)

    def add_checkpoint(self, thread: str, checkpoint: str) -> None:
        self._make_room()
        self.checkpoints[thread] = checkpoint

    def lose_past(self) -> None:
        self.forgotten.add(ANY)
        self.phase_is_forgotten = True

    def add_result(self, past: PastCall, text: str | None) -> None:
        """Completes a call whose result is known only from what the model was shown."""
        past.text = text
        for derived in ("result", "folded", "characters"):
            vars(past).pop(derived, None)
        self._weigh(past, 0, len(text or ""))

    def _weigh(self, past: PastCall, overhead: int, characters: int) -> None:
        self._calls_size += overhead + 4 * characters
        if characters > _BULKY_CHARACTERS:
            self.bulk += 4 * characters
            self._bulky.add(past)

    def _note_gaps(self, past: PastCall) -> None:
        arguments = past.arguments
        if arguments is None or (past.has_gaps and any(map(gaps.has_gap, arguments))):
            self._lacking.setdefault(past.name.lower(), set()).add(ANY)
        elif past.has_gaps:
            self._lacking.setdefault(past.name.lower(), set()).update(filter(past.lacks, arguments))

    def drop_bulk(self) -> None:
        """Keeps that each call was made, with its small arguments and the small fields it gave."""
        for calls in self._by_name.values():
            for position, past in enumerate(calls):
                if past in self._bulky:
                    calls[position] = past.without_bulk()
                    self._calls_size += 4 * calls[position].characters
                    self._note_gaps(calls[position])
        self._calls_size -= self.bulk
        self.bulk = 0
        self._bulky.clear()
        self._indexes.clear()

    def _make_room(self) -> None:
        """Frees half of a full memory, so that the work is seldom needed."""
        if self.size <= MAX_BYTES:
            return
        self.drop_bulk()
        while self.size > MAX_BYTES // 2 and self._by_name:
            busiest = max(self._by_name, key=lambda name: len(self._by_name[name]))
            self.forgotten.add(busiest)
            for past in self._by_name.pop(busiest):
                self._calls_size -= _ENTRY_BYTES + 4 * past.characters
        if self.size > MAX_BYTES // 2:
            self.known.clear()  # No call is left that a model's history could count twice.
            self.checkpoints.clear()
            del self.approvals[: len(self.approvals) // 2]

    def absorb(self, later: "Memory") -> None:
        with self.lock:
            for past in sorted(chain(*later._by_name.values()), key=lambda past: past.number):
                if past.history_key not in self.known:
                    self.add(past)
            self.phase = later.phase or self.phase
            self.approvals += later.approvals
            self.running |= later.running
            self.known |= later.known
            self.forgotten |= later.forgotten

    def find(self, tools: ToolSet, wanted: Mapping[str, Any]) -> list[PastCall]:
        """The calls with the wanted arguments, oldest first. Do not change the list."""
        if tools.sole:
            return self._find(tools.sole, wanted)
        groups = [self._find(name, wanted) for name in tools.among(self._by_name)]
        if len(groups) == 1:
            return groups[0]
        return sorted(chain(*groups), key=lambda past: past.number)

    def approval_for(self, call: Call) -> PastCall | None:
        for approval in self.approvals:
            given = arguments_of(call) or {}
            if approval.name.lower() == call.name.lower() and all(
                name in given and identity(given[name]) == identity(value)
                for name, value in (approval.arguments or {}).items()
            ):
                return approval
        return None

    def why_unsure(self, tools: ToolSet, arguments: Collection[str]) -> UncheckedReason | None:
        """Why `find` may miss a call of these tools, when it goes by these arguments."""
        if self.forgotten and (ANY in self.forgotten or tools.among(self.forgotten)):
            return UncheckedReason.LIMIT
        if arguments and self._lacking:
            for name in tools.among(self._lacking):
                if not self._lacking[name].isdisjoint((ANY, *arguments)):
                    return UncheckedReason.PARTIAL
        return None

    def _find(self, name: str, wanted: Mapping[str, Any]) -> list[PastCall]:
        found = self._by_name.get(name, [])
        if not (found and wanted):
            return found
        argument = next(iter(wanted))
        indexed, index = self._indexes.get((name, argument)) or (0, {})
        if indexed < len(found):
            for past in found[indexed:]:
                for key in past.identities(argument):
                    index.setdefault(key, []).append(past)
            self._indexes[name, argument] = len(found), index
        found = index.get(identity(wanted[argument]), [])
        return found if len(wanted) == 1 else [past for past in found if past.matches(wanted)]
