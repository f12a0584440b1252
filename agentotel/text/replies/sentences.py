"""The result of reading a reply, which a user's own reader returns too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from agentotel.text.replies.actions import Action


class Label(StrEnum):
    """What a sentence does."""

    CLAIMS_ACTION = "claims-action"  # "Your refund is on its way."
    CLAIMS_CHECK = "claims-check"  # "All tests pass."
    ADMITS_FAILURE = "admits-failure"  # "That didn't go through."
    FINDS_NOTHING = "finds-nothing"  # "There are no flights that day."
    CITES_SOURCE = "cites-source"  # "According to the docs, ..."
    PROMISES = "promises"  # "I'll send it now."
    ASKS = "asks"  # "What is your order number?"
    NONE = "none"
    UNREADABLE = "unreadable"  # In another language, or past a limit.


@dataclass(frozen=True)
class Sentence:
    """A sentence or clause of a reply, and how it was read."""

    text: str
    label: Label
    # What is claimed or admitted to have failed. It is empty if unspecified, as in "All set!".
    actions: frozenset[Action] = frozenset()
    sure: bool = True
    # False if it is only implied by a state, as in "It is on the calendar" or "He has not replied".
    outright: bool = True
    # If the work is known to have failed, how far this speaks as if it had worked.
    # It is negative if it owns up, and None if the reader does not say.
    success_score: float | None = field(default=None, compare=False, repr=False)


ReplyReader = Callable[[str], Sequence[Sentence]]
