"""Model calls that are traced twice and fall into different runs, so that no assembly sees both."""

from collections import OrderedDict
from collections.abc import Hashable

from agentotel.model.finding import Finding
from agentotel.model.step import Step
from agentotel.runs.assembly import Assembly

_REMEMBERED = 100_000
# In a stream, the two spans of a call come within seconds of each other.
_REMEMBERED_LIVE = 10_000
_ALIKE = 16
_SECOND = 10**9


class Twins:
    def __init__(self) -> None:
        self._calls: OrderedDict[int, list[tuple[str | None, int, int]]] = OrderedDict()
        """Who traced each recent call and from when to when, by a key and the second it ended."""

    def note(self, step: object, live: bool) -> None:
        if not isinstance(step, Step) or not step.is_chat:
            return
        keys = _response_keys(step) if step.parent_id else []
        if step.run_id == step.span_id:
            keys += [("outside", step.parent_id), ("inside", step.span_id)]
        for key in keys:
            alike = self._calls.setdefault(hash((key, step.end // _SECOND)), [])
            alike[:] = [*alike[-_ALIKE:], (step.emitter, step.start, step.end)]
        while len(self._calls) > (_REMEMBERED_LIVE if live else _REMEMBERED):
            self._calls.popitem(last=False)

    def is_copy(self, assembly: Assembly) -> bool:
        """A framework's callbacks make no span current, so its client's call is a trace apart."""
        chat = lone_chat(assembly)
        if chat is None:
            return False
        if chat.response_id and self._has_twin(chat, [chat.response_id], slack=_SECOND):
            return True
        return self._has_twin(chat, _response_keys(chat))

    def once(self, assembly: Assembly, findings: list[Finding]) -> list[Finding]:
        """Leaves out the findings on a call that is also a run of ours, which reports them."""
        return [f for f in findings if not self._is_ours_too(assembly.steps.get(f.span_id))]

    def _is_ours_too(self, step: Step | None) -> bool:
        if step is None or not step.is_chat:
            return False
        return self._has_twin(step, [("outside", step.span_id), ("inside", step.parent_id)])

    def _has_twin(self, chat: Step, keys: list[Hashable], slack: int = 0) -> bool:
        """`slack` is how far the clocks may differ, for keys that only one call can have."""
        seconds = [chat.end // _SECOND + offset for offset in (-1, 0, 1)]
        places = (hash((key, second)) for key in keys for second in seconds)
        others = (call for place in places for call in self._calls.get(place, ()))
        return any(
            emitter != chat.emitter and start < chat.end + slack and chat.start < end + slack
            for emitter, start, end in others
        )


def lone_chat(assembly: Assembly) -> Step | None:
    """Another vendor's model call that is a whole trace."""
    if len(assembly.steps) != 1 or not assembly.has_root:
        return None
    (step,) = assembly.steps.values()
    return step if step.is_chat and step.emitter is not None else None


def _response_keys(chat: Step) -> list[Hashable]:
    said = chat.reply and (chat.reply.text, chat.reply.tool_calls)
    return [key for key in (chat.response_id, said) if key]
