"""What the application says about a run: its conversation, attributes and trusted context."""

from dataclasses import dataclass, field
from typing import Any, Self

from agentotel.model import jsontext
from agentotel.model.step import AttributeValue, Step


@dataclass(frozen=True, slots=True)
class RunFacts:
    conversation_id: str | None = None
    attributes: dict[str, AttributeValue] = field(default_factory=dict)
    trusted: dict[str, Any] = field(default_factory=dict)

    def merge(self, newer: Self) -> "RunFacts":
        return RunFacts(
            newer.conversation_id or self.conversation_id,
            self.attributes | newer.attributes,
            self.trusted | newer.trusted,
        )

    def stamp(self, step: Step) -> None:
        """Every span carries them, since backends search one span at a time."""
        step.conversation_id = self.conversation_id or step.conversation_id
        step.attributes = self.attributes or None
        step.trusted = jsontext.dump(self.trusted) if self.trusted else None


NO_FACTS = RunFacts()
