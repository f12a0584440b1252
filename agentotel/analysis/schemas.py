"""Checks a value against a JSON Schema that may have come from anywhere."""

from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from agentotel.model import jsontext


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
        return [_describe(error) for error in islice(validator.iter_errors(value), 8)]
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(
            jsontext.parse(schema), retriever=_refuse, validate_formats=False
        )
    except (ValueError, jsonschema_rs.ReferencingError):
        return None


def _refuse(uri: str) -> Any:
    raise ValueError("a schema's $ref is never fetched")


def _describe(error: Any) -> Violation:
    keyword = str(error.schema_path[-1]) if error.schema_path else "schema"
    name = error.instance_path[0] if error.instance_path else getattr(error.kind, "property", None)
    nested = len(error.instance_path) > (keyword not in ("required", "additionalProperties"))
    return Violation(keyword, None if name is None else str(name), nested, error.message)
