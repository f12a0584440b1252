"""Copies a step with changes. `dataclasses.replace` takes six times as long on so many fields."""

from dataclasses import fields
from operator import attrgetter
from typing import Any

from agentotel.model.step import Step

_values_of = attrgetter(*(field.name for field in fields(Step)))


def changed(step: Step, **changes: Any) -> Step:
    copy = Step(*_values_of(step))
    for field, value in changes.items():
        setattr(copy, field, value)
    return copy
