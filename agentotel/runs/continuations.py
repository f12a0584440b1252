"""Gives a model call the messages and tools that its span left to an earlier span."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from agentotel.model.continuation import with_reused
from agentotel.model.step import Step
from agentotel.model.step_copies import changed

# Each call gets a list of its own, so a few bytes of spans could otherwise claim any memory.
_MAX_RESTORED_PIECES = 20_000_000


class Continuations:
    """The calls of one run that wait for an earlier span. Until then, their lists are unknown."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[Step]] = defaultdict(list)
        self._lost: set[str] = set()
        """The calls whose messages cannot be made whole, so that nothing waits for them."""
        self._room = _MAX_RESTORED_PIECES

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def restored(self, step: Step, steps: Mapping[str, Step]) -> Step:
        """Returns the step made whole, or as it is if it needs nothing or has to wait."""
        if step.continues is None:
            return step
        earlier = steps.get(step.continues.span_id)
        if earlier is None or self._waits(earlier):
            self._waiting[step.continues.span_id].append(step)
            return step
        return self._join(step, earlier)

    def released_by(self, step: Step) -> Iterator[Step]:
        """Yields the steps, as whole as they can be, that waited for this one or for each other."""
        ready = [] if self._waits(step) else [step]
        while ready:
            earlier = ready.pop()
            for waiting in self._waiting.pop(earlier.span_id, ()):
                ready.append(self._join(waiting, earlier))
                yield ready[-1]

    def _waits(self, step: Step) -> bool:
        return step.continues is not None and step.span_id not in self._lost

    def _join(self, step: Step, earlier: Step) -> Step:
        own = step.continues
        assert own
        if self._room <= 0:
            self._lost.add(step.span_id)
            return changed(step, partial=True, cut=True)
        messages = with_reused(own.messages, own.reused_messages, earlier.input_messages)
        tools = with_reused(own.tools, own.reused_tools, earlier.tools)
        self._room -= len(messages or ()) + len(tools or ())
        if messages is None:
            self._lost.add(step.span_id)
            return changed(step, tools=tools)
        return changed(step, continues=None, input_messages=messages, tools=tools)
