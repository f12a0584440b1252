"""Puts a function's arguments and result on its step."""

from dataclasses import dataclass
from typing import Any

from agentotel.model import jsontext
from agentotel.model.step import Step, StepKind
from agentotel.sdk.content.snapshot import CUT, Copier

_POLICY_CHECK = StepKind.POLICY_CHECK  # Python 3.11 is slow to look a member up.


@dataclass(frozen=True, slots=True)
class Decision:
    """What a policy check returns to give its reason. It is true when it allows."""

    allowed: bool
    reason: str | None = None

    def __bool__(self) -> bool:
        return bool(self.allowed)


def record_input(step: Step, value: Any) -> None:
    copier = Copier()
    step.input = copier.text(value)
    if not (copier.cut or copier.opaque):
        return
    step.marks_gaps = True
    # Beside its real arguments a tool often takes a connection or a context, which hide nothing.
    dependencies = step.kind is not StepKind.AGENT and type(value) is dict and len(value) > 1
    if copier.cut or not dependencies:
        step.partial = True


def record_output(step: Step, value: Any) -> None:
    if step.kind is _POLICY_CHECK:
        if type(value) is Decision:
            step.allowed = bool(value)
            step.reason = None if value.reason is None else Copier().text(value.reason)
            return
        if type(value) is bool:
            step.allowed = value
            return
    if step.output is not None:
        return  # The function recorded its own.
    copier = Copier()
    step.output = copier.text(value)
    if copier.cut or copier.opaque:
        step.partial = step.marks_gaps = True


class Yields:
    """A generator's result: its pieces of text joined, or else the list of its items."""

    def __init__(self) -> None:
        self._copier = Copier()
        self._items: list[Any] = []

    def add(self, item: Any) -> None:
        if self._copier.is_full:
            self._copier.cut = True
        else:
            self._items.append(self._copier.copy(item))

    def record(self, step: Step) -> None:
        if step.kind is StepKind.POLICY_CHECK and self._items and type(self._items[-1]) is bool:
            step.allowed = self._items[-1]
        if step.output is None:
            is_text = self._items and all(type(item) is str for item in self._items)
            is_text = is_text and not self._copier.opaque
            items = [*self._items, CUT] if self._copier.cut else self._items
            text = "".join(items) if is_text else jsontext.dump(items)
            step.output = jsontext.well_formed(text)
        if self._copier.cut or self._copier.opaque:
            step.partial = step.marks_gaps = True
