"""One attempt at a known task: what a run is labelled with, and what it should have done."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from agentotel.model.messages import ToolCall

# Run attributes, and keys of a transcript.
TASK = "task_id"
NUMBER = "trial"
OUTCOME = "outcome"
CONFIDENCE = "confidence"
VARIANT = "variant"
TRIAL_ID = "trial_id"
"""Shared by the runs of one trial, such as the turns of a conversation."""
SUITE = "suite"
"""Tells apart sets of tasks that are numbered alike."""
LABELS = TASK, NUMBER, OUTCOME, CONFIDENCE, VARIANT, TRIAL_ID, SUITE
FEEDBACK = "feedback"
"""The name of the step that gives a run its outcome afterwards."""


class Variant(StrEnum):
    BASELINE = "baseline"
    FAULT = "fault"
    ENVIRONMENT = "environment"
    PROMPT = "prompt"


_VARIANTS = {variant.value: variant for variant in Variant} | {
    "paraphrase": Variant.PROMPT,
    **dict.fromkeys(("env", "struct", "structural"), Variant.ENVIRONMENT),
}
_OUTCOMES = dict.fromkeys("success succeeded pass passed true 1 1.0".split(), True)
_OUTCOMES |= dict.fromkeys("failure failed fail false 0 0.0".split(), False)


@dataclass(frozen=True, slots=True)
class Labels:
    task: str | None = None
    number: str | None = None
    success: bool | None = None
    confidence: float | None = None
    variant: Variant = Variant.BASELINE
    trial_id: str | None = None
    suite: str | None = None

    @classmethod
    def read(cls, attributes: Mapping[str, object]) -> Self:
        """Raises `ValueError` for a label that cannot be understood."""
        task, number, outcome, confidence, variant, trial_id, suite = (
            _text(attributes.get(name)) for name in LABELS
        )
        judged = _success(outcome), _confidence(confidence), _variant(variant)
        return cls(task, number, *judged, trial_id, suite)


@dataclass(frozen=True, slots=True)
class Reference:
    """What a benchmark expects of a task."""

    actions: tuple[ToolCall, ...]
    outputs: tuple[str, ...] = ()
    """Text that the agent's replies must contain."""
    instruction: str = ""


def _text(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # Data frames write 3 as 3.0.
    return None if value is None else unicodedata.normalize("NFC", str(value).strip()) or None


def _success(outcome: str | None) -> bool | None:
    if outcome is not None and outcome.lower() not in _OUTCOMES:
        raise ValueError(f"`outcome` is {outcome[:40]!r}; write success, failure, true or false")
    return None if outcome is None else _OUTCOMES[outcome.lower()]


def _confidence(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise ValueError(f"`confidence` is {text[:40]!r}; write 0 to 1, or a percentage as '85%'")
    return value


def _variant(text: str | None) -> Variant:
    """What follows a colon is the user's own note, as in `prompt:polite`."""
    variant = _VARIANTS.get((text or "baseline").partition(":")[0].strip().lower())
    if variant is None:
        raise ValueError(f"`variant` is {str(text)[:40]!r}; write one of {', '.join(Variant)}")
    return variant
