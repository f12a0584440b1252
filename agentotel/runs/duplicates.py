"""Recognises the same call, traced twice by different instrumentations."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping
from typing import NamedTuple

from agentotel.model.finding import Finding
from agentotel.model.step import Step, StepKind

_REMEMBERED = 100_000
# In a stream, the two spans of a call come within seconds of each other.
_REMEMBERED_LIVE = 10_000
_MAX_ALIKE = 16
_SECOND = 10**9


class Traced(NamedTuple):
    """Who traced a call, and from when to when. Our own emitter is `None`."""

    emitter: str | None
    start: int
    end: int


def is_traced_alongside(step: Step, other: Step | Traced, slack: int = 0) -> bool:
    """Whether another emitter traced `other` at the same time, as it would a duplicate."""
    overlaps = other.start < step.end + slack and step.start < other.end + slack
    return overlaps and other.emitter != step.emitter


def is_same_call(step: Step, other: Step) -> bool:
    """Whether two steps, neither under the other, are records of one call."""
    if step.kind is not other.kind or not is_traced_alongside(step, other):
        return False
    if step.kind is StepKind.TOOL:
        same_id = step.call_id == other.call_id or not (step.call_id and other.call_id)
        return step.name == other.name and same_id
    if not set(_response_keys(step)).isdisjoint(_response_keys(other)):
        return True
    if step.reply and other.reply:
        return False
    tokens = step.input_tokens, step.output_tokens
    return None not in tokens and tokens == (other.input_tokens, other.output_tokens)


class RecentCalls:
    """Finds a model call's duplicate in another run, where no assembly sees both."""

    def __init__(self) -> None:
        self._calls: OrderedDict[int, tuple[Traced, ...]] = OrderedDict()
        """The recent calls, by the hash of a key and the second in which they ended."""

    def note(self, step: object, live: bool) -> None:
        if not isinstance(step, Step) or not step.is_chat:
            return
        keys = _response_keys(step) if step.parent_id else []
        if step.run_id == step.span_id:
            keys += [("outside", step.parent_id), ("inside", step.span_id)]
        traced = Traced(step.emitter, step.start, step.end)
        for key in keys:
            place = hash((key, step.end // _SECOND))
            self._calls[place] = (*self._calls.get(place, ())[-_MAX_ALIKE:], traced)
        limit = _REMEMBERED_LIVE if live else _REMEMBERED
        while len(self._calls) > limit:
            self._calls.popitem(last=False)

    def is_duplicate(self, chat: Step) -> bool:
        """A framework's callbacks make no span current, so its client's call is a trace apart."""
        if chat.response_id and self._has_duplicate(chat, [chat.response_id], slack=_SECOND):
            return True
        return self._has_duplicate(chat, _response_keys(chat))

    def without_ours(self, findings: list[Finding], steps: Mapping[str, Step]) -> list[Finding]:
        """Leaves out the findings on a call that is also a run of ours, which reports them."""
        return [each for each in findings if not self._is_ours_too(steps.get(each.span_id))]

    def _is_ours_too(self, step: Step | None) -> bool:
        if step is None or not step.is_chat:
            return False
        return self._has_duplicate(step, [("outside", step.span_id), ("inside", step.parent_id)])

    def _has_duplicate(self, chat: Step, keys: list[Hashable], slack: int = 0) -> bool:
        """`slack` is how far the clocks may differ, for keys that only one call can have."""
        seconds = [chat.end // _SECOND + offset for offset in (-1, 0, 1)]
        places = (hash((key, second)) for key in keys for second in seconds)
        others = (call for place in places for call in self._calls.get(place, ()))
        return any(is_traced_alongside(chat, other, slack) for other in others)


def _response_keys(chat: Step) -> list[Hashable]:
    keys: list[Hashable] = [chat.response_id] if chat.response_id else []
    if chat.reply:
        keys.append((chat.reply.text, chat.reply.tool_calls))
    return keys
