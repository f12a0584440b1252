"""Keeps a run's bytes in proportion to its length, though each model call repeats the history.

Messages are compared after masking and redaction, so a reader gets back exactly what a span with
the whole history would have held.
"""

from typing import NamedTuple

from agentotel.formats.spans import continuations, steps
from agentotel.formats.spans.span import Attributes
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.continuation import Reuse, find_reuses, without_reused
from agentotel.model.step import Step
from agentotel.sdk.content.capping import cap

MAX_REPEATED_CHARACTERS = 16 * 1024
_RECENT_CALLS = 32

Lists = dict[str, list[str]]
"""The JSON text of each message and tool definition, by the attribute that lists them."""


class _Written(NamedTuple):
    trace_id: str
    span_id: str
    hashes: dict[str, list[int]]
    """These stand for the call's whole lists, so that no content is held."""
    capped: bool


class WrittenHistories:
    """The latest model calls of one run whose content went to one destination."""

    def __init__(self) -> None:
        # It is replaced and never changed, so a race between threads only loses an entry.
        self._recent: list[_Written] = []

    def write(self, step: Step, lists: Lists) -> Attributes:
        """Returns the attributes for a step's lists, and remembers them for later calls."""
        if not step.is_chat:
            return list_attributes(lists)
        hashes = {name: list(map(hash, pieces)) for name, pieces in lists.items()}
        earlier = self._closest(step, hashes) if self._recent else None
        reuses = _reuses(step, hashes, earlier) if earlier and _is_long(lists) else {}
        carried = lists
        if reuses:
            carried = {name: without_reused(lists[name], reuses.get(name, [])) for name in lists}
        attributes = list_attributes(carried)
        if names.PARTIAL in attributes and _lost_pieces(attributes, carried):
            return list_attributes(lists)  # Places in such a list would be counted wrongly.
        if earlier and reuses:
            attributes |= continuations.write(earlier.span_id, reuses)
            if earlier.capped:
                attributes[names.PARTIAL] = True
        written = _Written(step.trace_id, step.span_id, hashes, names.PARTIAL in attributes)
        self._remember(written, earlier)
        return attributes

    def _closest(self, step: Step, hashes: dict[str, list[int]]) -> _Written | None:
        """Several agents may take turns in a run, each with a history of its own."""
        # The application may start another trace inside a run, and a reader sees one at a time.
        recent = [call for call in self._recent if call.trace_id == step.trace_id]
        if len(recent) <= 1:
            return recent[0] if recent else None
        wanted = {name: set(pieces) for name, pieces in hashes.items()}

        def shared(call: _Written) -> list[int]:
            return [len(wanted[name].intersection(call.hashes.get(name, ()))) for name in wanted]

        return max(reversed(recent), key=shared)

    def _remember(self, call: _Written, earlier: _Written | None) -> None:
        recent = self._recent
        if earlier and _extends(call, earlier):
            recent = [other for other in recent if other is not earlier]
        self._recent = [*recent, call][-_RECENT_CALLS:]


def list_attributes(lists: Lists) -> Attributes:
    """Returns each list as one capped text, and the mark `partial` if a cap changed any."""
    attributes: Attributes = {}
    for name, pieces in lists.items():
        text = steps.list_text(pieces)
        attributes[name] = cap(text)
        if attributes[name] is not text:
            attributes[names.PARTIAL] = True
    return attributes


def _is_long(lists: Lists) -> bool:
    return sum(sum(map(len, pieces)) for pieces in lists.values()) > MAX_REPEATED_CHARACTERS


def _reuses(step: Step, hashes: dict[str, list[int]], earlier: _Written) -> dict[str, list[Reuse]]:
    found = {name: find_reuses(hashes[name], earlier.hashes.get(name, [])) for name in hashes}
    if _asks_for_unoffered_tool(step):
        # A processor that strips content must see from this span alone that the name is invented.
        found.pop(names.TOOL_DEFINITIONS, None)
    return {name: reuses for name, reuses in found.items() if reuses}


def _asks_for_unoffered_tool(step: Step) -> bool:
    asked = {call.name for call in step.reply.tool_calls} if step.reply else set()
    return bool(asked.difference(spec.name for spec in step.tools or ()))


def _lost_pieces(attributes: Attributes, lists: Lists) -> bool:
    """Whether a cap has dropped messages or tools, and not just shortened them."""
    return any(len(jsontext.parse(attributes[name])) != len(lists[name]) for name in lists)


def _extends(call: _Written, earlier: _Written) -> bool:
    known = earlier.hashes.get(names.INPUT_MESSAGES, [])
    return call.hashes.get(names.INPUT_MESSAGES, [])[: len(known)] == known
