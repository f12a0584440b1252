"""Reads the fields of JSON whose shape nobody guarantees."""

from typing import Any, TypeVar, cast

from agentotel.model import jsontext

Json = dict[str, Any]
T = TypeVar("T")
_is_object = dict.__instancecheck__


def pick(kind: type[T], value: Any, *path: str) -> T | None:
    """Returns what is at `path`, if it has this type. It may also be null, or an unset marker."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, kind):
        return value
    return cast(T, float(value)) if kind is float and type(value) is int else None


def pick_objects(value: Any, *path: str) -> list[Json]:
    """Returns the objects in the list at `path`."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return list(filter(_is_object, value)) if isinstance(value, (list, tuple)) else []


def objects(value: Any) -> list[Json] | None:
    """Returns the objects in a list or in its JSON text, and `None` for anything else."""
    value = jsontext.parse(value) if isinstance(value, str) else value
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else None


def first(fields: Json, *keys: str) -> Any:
    """Returns the value of the first of these keys that has one."""
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None
