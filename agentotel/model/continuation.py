"""A model call whose span leaves out what an earlier span has already carried."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from agentotel.model.messages import Message, ToolSpec

Item = TypeVar("Item")


class Reuse(NamedTuple):
    """A stretch of an earlier call's whole list that is in this call's whole list too."""

    position: int
    """Where it begins in this call's list."""
    start: int
    """Where it begins in the earlier call's list."""
    length: int


@dataclass(frozen=True, slots=True)
class Continuation:
    """What a span carried of its messages and tools, and where the rest of them are."""

    span_id: str
    messages: list[Message] | None
    reused_messages: list[Reuse]
    tools: list[ToolSpec] | None
    reused_tools: list[Reuse]


def find_reuses(items: Sequence[Hashable], earlier: Sequence[Hashable]) -> list[Reuse]:
    """Returns the stretches of `earlier` that are among `items`, in the order of both."""
    if earlier and items[: len(earlier)] == earlier:
        return [Reuse(0, 0, len(earlier))]
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place in reversed(range(len(earlier))):
        places[earlier[place]].append(place)
    reuses = []
    position = passed = 0
    while position < len(items):
        ahead = places[items[position]]
        while ahead and ahead[-1] < passed:
            ahead.pop()
        if not ahead:
            position += 1
            continue
        start = ahead[-1]
        most = min(len(items) - position, len(earlier) - start)
        length = 1
        while length < most and items[position + length] == earlier[start + length]:
            length += 1
        reuses.append(Reuse(position, start, length))
        position += length
        passed = start + length
    return reuses


def without_reused(items: list[Item], reuses: list[Reuse]) -> list[Item]:
    carried: list[Item] = []
    passed = 0
    for reuse in reuses:
        carried += items[passed : reuse.position]
        passed = reuse.position + reuse.length
    return carried + items[passed:]


def with_reused(
    carried: list[Item] | None, reuses: list[Reuse], earlier: list[Item] | None
) -> list[Item] | None:
    """Returns the whole list, or `None` if a part is missing or the parts do not fit together."""
    if carried is None or not reuses:
        return carried
    if earlier is None:
        return None
    whole: list[Item] = []
    taken = passed = 0
    for position, start, length in reuses:
        between = position - len(whole)
        if not 0 <= between <= len(carried) - taken:
            return None
        if not passed <= start < start + length <= len(earlier):
            return None
        whole += carried[taken : taken + between]
        whole += earlier[start : start + length]
        taken += between
        passed = start + length
    return whole + carried[taken:]
