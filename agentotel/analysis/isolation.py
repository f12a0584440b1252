"""Keeps what a user's rule does to an event away from the other rules and the application."""

from collections.abc import Callable
from copy import copy
from types import MethodType
from typing import Any

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.rule import Rule


def isolated(rule: Rule, event: str) -> Callable[[Any], None]:
    """Return the rule's method for an event, with its changes to the event undone afterwards."""
    method = getattr(rule, event)

    def handle(_: Rule, item: Any) -> None:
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

    return MethodType(handle, rule)
