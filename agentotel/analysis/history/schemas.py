"""Checks a value against a JSON Schema that may have come from anywhere."""

from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from agentotel.model import jsontext

_SCHEMAS_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_DATA_KEYWORDS = ("const", "default", "enum", "example", "examples")
_MAY_REFUSE_NULL = ("$ref", "allOf", "anyOf", "oneOf", "not", "const")


class Violation(NamedTuple):
    keyword: str
    """The schema keyword that is broken, such as `type` or `required`."""
    name: str | None
    """The top-level property concerned."""
    nested: bool
    """The fault is inside that property's value."""
    detail: str
    """Content."""


def violations(schema: dict[str, Any], value: Any) -> list[Violation] | None:
    """`None` when the schema itself is unusable."""
    validator = _validator(jsontext.dump(schema))
    if validator is None:
        return None
    try:
        if validator.is_valid(value):
            return []
        return [_describe(error) for error in islice(validator.iter_errors(value), 8)]
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(
            _allow_nulls(jsontext.parse(schema)), retriever=_refuse, validate_formats=False
        )
    except (ValueError, RecursionError, jsonschema_rs.ReferencingError):
        return None


def _allow_nulls(schema: Any) -> Any:
    """OpenAPI 3.0 marks a schema `nullable`, where JSON Schema lists null among its types."""
    if isinstance(schema, list):
        return [_allow_nulls(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = dict(schema)
    for keyword, value in schema.items():
        if keyword in _SCHEMAS_BY_NAME and isinstance(value, dict):
            result[keyword] = {name: _allow_nulls(inner) for name, inner in value.items()}
        elif keyword not in _DATA_KEYWORDS:
            result[keyword] = _allow_nulls(value)
    if schema.get("nullable") is not True:
        return result
    # Changing keywords in place keeps the paths that a `$ref` or a violation goes by.
    if "type" in result:
        types = result["type"] if isinstance(result["type"], list) else [result["type"]]
        result["type"] = types if "null" in types else [*types, "null"]
    if isinstance(result.get("enum"), list) and None not in result["enum"]:
        result["enum"] = [*result["enum"], None]
    if others := {key: result.pop(key) for key in _MAY_REFUSE_NULL if key in result}:
        result["allOf"] = [{"if": {"type": "null"}, "else": others}]
    return result


def _refuse(uri: str) -> Any:
    raise ValueError("a schema's $ref is never fetched")


def _describe(error: Any) -> Violation:
    keyword = str(error.schema_path[-1]) if error.schema_path else "schema"
    name = error.instance_path[0] if error.instance_path else getattr(error.kind, "property", None)
    nested = len(error.instance_path) > (keyword not in ("required", "additionalProperties"))
    return Violation(keyword, None if name is None else str(name), nested, error.message)
