"""Arguments as their tool will read them.

Frameworks turn a model's `"true"` into `True` after we have seen it, so a rule on the text would
miss the call that runs.
"""

from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from agentotel.analysis.history.calls import Call
from agentotel.model import jsontext
from agentotel.policies.file.schema import as_list

_MAX_DEPTH = 32
_SCALARS = {"integer": int, "number": float, "boolean": bool}
_CONTAINERS = {"array": list, "object": dict}
_FITTING = {str: ("string",), int: ("integer", "number"), float: ("number",), bool: ("boolean",)}
_adapter = cache(TypeAdapter)


def arguments_of(call: Call) -> dict[str, Any] | None:
    schema = call.spec.parameters if call.spec else None
    if not (schema and call.arguments):
        return call.arguments
    return _fields(call.arguments, [schema], schema, 0)


def _fields(
    given: dict[str, Any], forms: list[dict[str, Any]], root: dict[str, Any], depth: int
) -> dict[str, Any]:
    declared: dict[str, Any] = {}
    others = None
    for form in forms:
        if type(properties := form.get("properties")) is dict:
            declared |= properties
        others = others or form.get("additionalProperties")
    return {k: _read(v, declared.get(k, others), root, depth + 1) for k, v in given.items()}


def _read(value: Any, schema: Any, root: dict[str, Any], depth: int) -> Any:
    if not schema or type(schema) is not dict or value is None or depth > _MAX_DEPTH:
        return value
    fitting = _FITTING.get(type(value), ())
    if schema.get("type") in fitting:
        return value
    forms = _forms(schema, root)
    types = [kind for form in forms for kind in as_list(form.get("type")) if type(kind) is str]
    if fitting and not any(kind in fitting for kind in types):
        value = _converted(value, types)
    if type(value) is dict:
        return _fields(value, forms, root, depth)
    if type(value) is list:
        item = next((form["items"] for form in forms if "items" in form), None)
        return [_read(each, item, root, depth + 1) for each in value]
    return value


def _converted(value: Any, types: list[str]) -> Any:
    """What cannot be converted is left for the tool to refuse."""
    for kind in types:
        if kind in _SCALARS:
            with suppress(ValueError):
                return _adapter(_SCALARS[kind]).validate_python(value)
        elif type(value) is str and type(parsed := jsontext.parse(value)) is _CONTAINERS.get(kind):
            return parsed  # MCP servers read JSON in a string.
    return value


def _forms(schema: dict[str, Any], root: dict[str, Any]) -> list[dict[str, Any]]:
    """The schema, its alternatives, and the definitions of its own that they refer to."""
    forms = [schema]
    for form in forms:
        more = [each for key in ("anyOf", "oneOf", "allOf") for each in as_list(form.get(key))]
        section, _, name = str(form.get("$ref")).removeprefix("#/").partition("/")
        if type(definitions := root.get(section)) is dict:
            more.append(definitions.get(name))
        if len(forms) < _MAX_DEPTH:  # A definition may refer to itself.
            forms += [each for each in more if type(each) is dict]
    return forms
