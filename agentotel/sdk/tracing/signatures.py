"""A function's arguments by name, and the JSON Schema that its signature implies."""

import inspect
import typing
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from agentotel.model import jsontext

_RECEIVERS = ("self", "cls")
_Parameter = inspect.Parameter


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._parameters: list[_Parameter] = [_Parameter("args", _Parameter.VAR_POSITIONAL)]
        with suppress(Exception):  # A built-in, or an annotation that cannot be read yet.
            self._parameters = list(inspect.signature(function).parameters.values())
        by_kind = [(parameter.kind, parameter.name) for parameter in self._parameters]
        self._positional = [name for kind, name in by_kind if kind < _Parameter.VAR_POSITIONAL]
        self._rest = dict(by_kind).get(_Parameter.VAR_POSITIONAL, "args")
        first = next(iter(self._positional), None)
        self._receiver = first if first in _RECEIVERS else None

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """What the caller passed, without defaults, `self` or `cls`."""
        bound = dict(zip(self._positional, args))  # noqa: B905  A keyword makes `zip` slow.
        if len(args) > len(bound):
            bound[self._rest] = args[len(bound) :]
        bound.update(kwargs)
        if self._receiver:
            bound.pop(self._receiver, None)
        return bound

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Worked out at the first call, when forward references can be resolved."""
        named = [
            parameter
            for parameter in self._parameters
            if parameter.kind not in (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)
            and parameter.name != self._receiver
        ]
        properties = {parameter.name: self._property(parameter) for parameter in named}
        definitions = {k: v for p in properties.values() for k, v in p.pop("$defs", {}).items()}
        schema: dict[str, Any] = {"type": "object", "properties": properties}
        # Under another decorator the signature is the inner function's, whose caller is not ours.
        if not hasattr(self._function, "__wrapped__"):
            schema["required"] = [p.name for p in named if p.default is _Parameter.empty]
            if len(named) + bool(self._receiver) == len(self._parameters):
                schema["additionalProperties"] = False
        return schema | {"$defs": definitions} if definitions else schema

    def _property(self, parameter: _Parameter) -> dict[str, Any]:
        """Anything is allowed for a type that JSON cannot describe, such as a connection."""
        if parameter.annotation is _Parameter.empty:
            return {}
        with suppress(Exception):
            holder = type("holder", (), {"__annotations__": {"value": parameter.annotation}})
            scope = getattr(inspect.unwrap(self._function), "__globals__", {})
            hint = typing.get_type_hints(holder, scope, {}, include_extras=True)["value"]
            return {"type": _SIMPLE[hint]} if hint in list(_SIMPLE) else _schema_of(hint)
        return {}


# Most parameters are these, and importing pydantic for them would slow the first call.
_SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean"}


def _schema_of(hint: Any) -> dict[str, Any]:
    import pydantic

    with warnings.catch_warnings(action="ignore"):
        schema = pydantic.TypeAdapter(hint).json_schema()
    return typing.cast(dict[str, Any], jsontext.parse(jsontext.dump(schema)))
