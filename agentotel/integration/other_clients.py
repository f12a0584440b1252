"""Records a framework's model calls when they pass through no client that we trace.

A traced client knows more than the framework does, so it has the first turn. Only once the call
has returned without a span is it recorded from what the framework saw.
"""

from collections.abc import Callable

from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.patching import Patches, Wrapper
from agentotel.sdk.runtime import start
from agentotel.sdk.tracing.step import enclosing


class ModelTurn:
    """Make one just before an agent calls its model."""

    def __init__(self) -> None:
        live = enclosing()
        self._agent = live if live and live.step.uses_model else None
        self._chats = live.chats if live else 0
        self._start = live.run.runtime.clock() if live else 0

    def record(self, model: str, fill_in: Callable[[Step], None]) -> None:
        """Records the call that has returned, unless a client has done so."""
        agent = self._agent
        if agent is None or agent.ended or agent.chats != self._chats:
            return
        with guard:
            step = Step(StepKind.MODEL, model, start=self._start)
            step.operation = "chat"
            step.provider = "unknown"
            fill_in(step)
            if live := start(step, agent.context):
                live.end()


class ModelClasses:
    """Wraps methods of each class of model as it is met, since applications write their own."""

    def __init__(self, patches: Patches, **wrappers: Wrapper) -> None:
        self._patches = patches
        self._wrappers = wrappers
        self._wrapped: set[tuple[type, str]] = set()

    def watch(self, model: object) -> None:
        with guard:
            for method, wrapper in self._wrappers.items():
                owner = next((c for c in type(model).__mro__ if method in vars(c)), None)
                if owner and (owner, method) not in self._wrapped:
                    self._wrapped.add((owner, method))
                    self._patches.wrap(owner, method, wrapper)
