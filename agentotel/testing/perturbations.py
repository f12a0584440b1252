"""What a trial does to an agent's tools: faults, and changes to results that keep their meaning."""

import inspect
import random
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any

from agentotel.model import jsontext

Change = Callable[[Any], Any]
_KINDS = "error", "timeout", "empty"
_EMPTIED = dict, list, tuple, set, str, bytes
_SNAKE = re.compile(r"(?<=[a-z0-9])_([a-z])")


@dataclass(frozen=True)
class Faults:
    """Each call of a tool fails with this chance, in one of these ways.

    `error` raises `ConnectionError` and `timeout` raises `TimeoutError`, at once and in place of
    the tool. `empty` lets the tool run, and returns an empty value of its result's type.
    """

    rate: float = 0.2
    kinds: Collection[str] = _KINDS
    tools: Collection[str] | None = None
    """Default: all."""

    def __post_init__(self) -> None:
        for option in ("kinds", "tools"):
            if isinstance(getattr(self, option), str):
                object.__setattr__(self, option, [getattr(self, option)])
        if isinstance(self.rate, str) or not 0 < self.rate <= 1:
            raise ValueError(f"the rate of faults must be above 0 and at most 1, not {self.rate!r}")
        if not self.kinds or set(self.kinds) - set(_KINDS):
            raise ValueError(f"the kinds of fault are {', '.join(_KINDS)}, not {self.kinds!r}")


def reorder_keys(result: Any) -> Any:
    """Reverses the keys of every object."""
    return _each_object(result, lambda fields: dict(reversed(fields.items())))


def camel_case_keys(result: Any) -> Any:
    """`order_id` becomes `orderId`. Code that reads the result by key will break."""

    def camel(key: Any) -> Any:
        return _SNAKE.sub(lambda match: match[1].upper(), key) if isinstance(key, str) else key

    return _each_object(result, lambda fields: {camel(key): fields[key] for key in fields})


def add_fields(result: Any) -> Any:
    """Adds the bookkeeping that a new version of an API might, to each top-level object."""
    extra = {"_meta": {"api_version": "v2", "cached": False}}
    return _each_object(result, lambda fields: fields and extra | fields, nested=False)


def _each_object(value: Any, change: Change, nested: bool = True) -> Any:
    """JSON text stays text, and the tool's own value is never modified."""

    def walk(item: Any) -> Any:
        if type(item) is dict:
            return change({key: walk(inner) for key, inner in item.items()} if nested else item)
        return [walk(inner) for inner in item] if type(item) is list else item

    if isinstance(value, str) and isinstance(parsed := jsontext.parse(value), dict | list):
        return jsontext.dump(walk(parsed))
    return walk(value)


def _empty(result: Any) -> Any:
    if isinstance(result, str) and isinstance(parsed := jsontext.parse(result), dict | list):
        return jsontext.dump(type(parsed)())
    return next((kind() for kind in _EMPTIED if isinstance(result, kind)), None)


class Perturber:
    """One trial's interference with its tools."""

    def __init__(self, seed: str, faults: Faults | None, change: Change | None) -> None:
        self.applied: list[tuple[str, str]] = []
        self._seed, self._faults, self._change = seed, faults, change
        self._calls: Counter[str] = Counter()

    def around(self, tool: str, function: Callable[..., Any]) -> Callable[..., Any]:
        fault = self._draw(tool)
        if fault in ("error", "timeout"):
            self.applied.append((tool, fault))
            return _raising(tool, fault)
        change = _empty if fault else self._change
        if change is None:
            return function

        def changed(result: Any) -> Any:
            before, new = repr(result), change(result)
            if fault or repr(new) != before:
                self.applied.append((tool, fault or getattr(change, "__name__", "change")))
            return new

        async def changed_later(pending: Awaitable[Any]) -> Any:
            return changed(await pending)

        def call(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            return changed_later(result) if inspect.iscoroutine(result) else changed(result)

        return call

    def _draw(self, tool: str) -> str | None:
        faults = self._faults
        if faults is None or (faults.tools is not None and tool not in faults.tools):
            return None
        # A tool's n-th call has its own seed, so the order of parallel calls changes nothing.
        self._calls[tool] += 1
        chance = random.Random(f"{self._seed}/{tool}/{self._calls[tool]}")
        return chance.choice(sorted(faults.kinds)) if chance.random() < faults.rate else None


def _raising(tool: str, fault: str) -> Callable[..., Any]:
    def fail(*_: Any, **__: Any) -> Any:
        if fault == "timeout":
            raise TimeoutError(f"{tool} timed out")
        raise ConnectionError(f"{tool} failed: 503 service unavailable")

    return fail
