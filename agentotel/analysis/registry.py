"""The rules that this process runs: ours, those of installed packages, and those it was given."""

import importlib
import inspect
import os
import re
import runpy
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from types import ModuleType

from agentotel.analysis.history.history import Event
from agentotel.analysis.rule import Rule, in_running_order
from agentotel.analysis.rules import RULES
from agentotel.model.faults import logger
from agentotel.model.finding import Kind

ENTRY_POINT_GROUP = "agentotel.rules"
RuleSource = type[Rule] | ModuleType | str | os.PathLike[str]
"""A rule, or a module that has rules: the module itself, its name, or its file."""
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,79}")


class RuleError(ValueError):
    """A user's rule cannot be used. The message says why."""


_given: tuple[type[Rule], ...] = ()


def use(rules: Iterable[type[Rule]]) -> None:
    """Run these rules too, in place of any that were given before."""
    global _given
    _given = tuple(rules)
    custom.cache_clear()
    active.cache_clear()


@cache
def active() -> tuple[type[Rule], ...]:
    return RULES + custom()


@cache
def custom() -> tuple[type[Rule], ...]:
    """Return the users' rules. Of two with one name, the one that was given wins."""
    return tuple({rule.name: rule for rule in (*_installed(), *_given)}.values())


@cache
def installed_entry_points() -> EntryPoints:
    """Searching every installed package takes a while, but runs none of their code."""
    return entry_points(group=ENTRY_POINT_GROUP)


@cache
def _installed() -> tuple[type[Rule], ...]:
    rules = []
    for entry in installed_entry_points():
        try:
            rules += load(entry.load())
        except Exception as error:
            logger.error("the rules of the entry point %s are left out: %s", entry.name, error)
    return tuple(rules)


def load(source: RuleSource) -> list[type[Rule]]:
    """Return the rules that a source has. Raises `RuleError`."""
    if isinstance(source, type):
        return [_validated(source)]
    if not isinstance(source, ModuleType | str | os.PathLike):
        raise RuleError(f"{source!r} is not a rule's class, a module or a file")
    try:
        namespace = _namespace(source)
    except (Exception, SystemExit) as error:
        raise RuleError(f"{source} cannot be loaded: {type(error).__name__}: {error}") from error
    classes = [value for value in namespace.values() if isinstance(value, type)]
    rules = [c for c in classes if issubclass(c, Rule) and c is not Rule and c not in RULES]
    # A class with no name that others derive from is their shared base.
    bases = {base for rule in rules for base in rule.__mro__[1:] if not hasattr(base, "name")}
    if not rules:
        raise RuleError(f"{source} has no subclass of agentotel.rules.Rule")
    return [_validated(rule) for rule in rules if rule not in bases]


def _namespace(source: ModuleType | str | os.PathLike[str]) -> dict[str, object]:
    if isinstance(source, ModuleType):
        return vars(source)
    if os.fspath(source).lower().endswith(".py"):
        return runpy.run_path(os.fspath(source))
    return vars(importlib.import_module(os.fspath(source)))


def _validated(rule: type) -> type[Rule]:
    if not issubclass(rule, Rule):
        raise RuleError(f"{rule.__name__} is not a subclass of agentotel.rules.Rule")
    if not _NAME.fullmatch(str(getattr(rule, "name", ""))):
        raise RuleError(f"{rule.__name__} needs a `name` in lower case, such as `large-refund`")
    if any(rule.name == ours.name for ours in RULES):
        raise RuleError(f"{rule.__name__} has the name of the built-in rule {rule.name}")
    if getattr(rule, "kind", None) not in list(Kind):
        raise RuleError(f"{rule.__name__} needs a `kind`: one of {', '.join(Kind)}")
    if not isinstance(getattr(rule, "remedy", None), str):
        raise RuleError(f"{rule.__name__} needs a `remedy`: a sentence on how to fix the problem")
    for event in Event:
        method = getattr(rule, event)
        if inspect.iscoroutinefunction(method) or inspect.isgeneratorfunction(method):
            raise RuleError(f"{rule.__name__}.{event} would never run: remove `async` or `yield`")
    rule.kind = Kind(rule.kind)
    try:
        in_running_order([rule, *rule.superseded_by, *rule.runs_after])
    except (TypeError, AttributeError, ValueError, RecursionError):
        cause = "`superseded_by` and `runs_after` must be tuples of other rules"
        raise RuleError(f"{rule.__name__}: {cause}") from None
    return rule
