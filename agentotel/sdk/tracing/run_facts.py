"""What the application says about a run: its conversation, attributes and trusted context."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, Self

from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.faults import logger
from agentotel.model.step import MAX_RUN_ATTRIBUTES, AttributeValue, Step


class OpenTrial(Protocol):
    def saw(self, step: Step) -> None: ...

    def stand_in(self, step: Step, function: Callable[..., Any]) -> Callable[..., Any]:
        """What to call for a decorated function. A test may put a fault in its place."""


@dataclass(frozen=True)
class RunFacts:
    conversation_id: str | None = None
    attributes: dict[str, AttributeValue] = field(default_factory=dict)
    trusted: dict[str, Any] = field(default_factory=dict)
    trial: OpenTrial | None = None

    def merge(self, newer: Self) -> "RunFacts":
        attributes = list((self.attributes | newer.attributes).items())
        if len(attributes) > MAX_RUN_ATTRIBUTES:
            logger.warning("a run keeps %d attributes, not %d", MAX_RUN_ATTRIBUTES, len(attributes))
        return RunFacts(
            newer.conversation_id or self.conversation_id,
            dict(attributes[:MAX_RUN_ATTRIBUTES]),
            self.trusted | newer.trusted,
            newer.trial or self.trial,
        )

    def contradicts(self, other: Self) -> bool:
        """Whether the two name different conversations, users or tenants."""
        ours, theirs = self.conversation_id, other.conversation_id
        if ours and theirs:
            return ours != theirs
        shared = self.attributes.keys() & other.attributes.keys()
        return any(self.attributes[key] != other.attributes[key] for key in shared)

    def stamp(self, step: Step) -> None:
        """Every span carries them, since backends search one span at a time."""
        step.conversation_id = self.conversation_id or step.conversation_id
        step.attributes = self.attributes or None
        step.trusted = self._trusted_text
        if self.trial:
            self.trial.saw(step)

    @cached_property
    def search_keys(self) -> dict[str, AttributeValue]:
        """These go on a finding's span, since its step may have ended before they were set."""
        keys = {names.RUN_ATTRIBUTE_PREFIX + key: value for key, value in self.attributes.items()}
        if self.conversation_id:
            keys[names.CONVERSATION_ID] = self.conversation_id
        return keys

    @cached_property
    def _trusted_text(self) -> str | None:
        return jsontext.dump(self.trusted) if self.trusted else None


NO_FACTS = RunFacts()
