"""Keeps what a user's rule does to an event away from the other rules and the application."""

from collections.abc import Callable
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.history import Event
from agentotel.analysis.rule import Rule


def isolated(rule: Rule) -> SimpleNamespace:
    """Return a stand-in for the rule, whose methods undo their changes to an event afterwards."""
    return SimpleNamespace(**{event: partial(_handle, getattr(rule, event)) for event in Event})


def _handle(method: Callable[[Any], None], item: Any) -> None:
    calls: list[Call] = []
    if isinstance(item, Call):
        calls = [item]  # A copy would go stale in a rule that keeps it for a later event.
    else:
        item = copy(item)
    if isinstance(item, Answer):
        calls = item.calls
        item.calls = list(calls)
    originals = [(call, vars(call)) for call in calls]
    for call, fields in originals:
        call.__dict__ = dict(fields)
        vars(call).pop("arguments", None)  # They are parsed again, for this rule alone.
    try:
        method(item)
    except SystemExit as error:
        raise RuntimeError("a rule may not end the process") from error
    finally:
        for call, fields in originals:
            call.__dict__ = fields
