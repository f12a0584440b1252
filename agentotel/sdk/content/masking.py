"""Masks credentials and inline media, and applies the application's redaction hook."""

import re
from collections.abc import Callable
from typing import Any

from agentotel.model import jsontext
from agentotel.sdk.content.masked_tables import mask_tables
from agentotel.text.credentials import MASK, is_secret_name, is_suspect, mask_text

Redactor = Callable[[str], str]

_MEDIA = r"data:([\w.+-]+/[\w.+-]+);base64,([A-Za-z0-9+/=]{256,})"
_NAME_FIELDS = ("name", "Name", "key", "Key", "header", "field", "selector", "ParameterKey")
_VALUE_FIELDS = ("value", "Value", "values", "text", "ParameterValue")
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_LOGIN_METHODS = ("password", "oauth2", "basic", "bearer", "api_key", "none")
# One search of a whole part is quicker than one of each string in it, but each level repeats it.
_SEARCHED_LEVELS = 3
# The words of the message format itself, which a redaction hook must not rewrite.
_FORMAT_WORDS = frozenset(
    (
        *("role", "system", "user", "assistant", "tool", "parts", "type", "text", "content"),
        *("reasoning", "tool_call", "tool_call_response", "id", "name", "arguments", "response"),
        *("is_error", "omitted_media", "finish_reason", "stop", "tool_calls", "length"),
        "namespace",
    )
)


def mask(text: str, redact: Redactor | None) -> str:
    """JSON stays JSON, and text with nothing to hide stays as it is."""
    if not text.isascii():
        text = jsontext.well_formed(text)  # The search would find nothing beside a lone surrogate.
    suspect = is_suspect(text)
    if not suspect and not redact:
        return text
    if text.lstrip().startswith(("{", "[")) and (parsed := jsontext.parse(text)) is not text:
        masked = _mask_value(parsed, redact)
        return text if masked == parsed else jsontext.dump(masked)
    lower = text.lower()
    if ";base64," in lower:
        text = re.sub(_MEDIA, lambda media: f"[{media[1]}, {len(media[2]) * 3 // 4} bytes]", text)
    if suspect:
        text = mask_tables(mask_text(text, lower))
    return jsontext.well_formed(redact(text)) if redact else text


def _mask_value(value: Any, redact: Redactor | None, depth: int = 0) -> Any:
    if isinstance(value, str):
        return value if value in _FORMAT_WORDS or value is MASK else mask(value, redact)
    searched_whole = not redact and 0 < depth <= _SEARCHED_LEVELS and type(value) in (list, dict)
    if searched_whole and not is_suspect(jsontext.dump(value)):
        return value
    if isinstance(value, list):
        if _is_secret_header(value):
            return [value[0], MASK]
        return [_mask_value(item, redact, depth + 1) for item in _mask_options(value)]
    if isinstance(value, dict):
        return _mask_fields(value, redact, depth)
    if redact and type(value) in (int, float):  # A card or telephone number may be one.
        redacted = mask(str(value), redact)
        return value if redacted == str(value) else redacted
    return value


def _mask_options(items: list[Any]) -> list[Any]:
    """In a command given as a list, masks what follows an option such as `--password`."""
    masked = list(items)
    for index, item in enumerate(items[:-1]):
        if isinstance(item, str) and re.fullmatch(r"--[\w-]+", item) and is_secret_name(item):
            masked[index + 1] = _mask_whole(items[index + 1])
    return masked


def _mask_fields(fields: dict[str, Any], redact: Redactor | None, depth: int) -> dict[str, Any]:
    names = (fields.get(field) for field in _NAME_FIELDS)
    is_named_secret = any(isinstance(name, str) and is_secret_name(name) for name in names)
    secret_fields: tuple[str, ...] = _VALUE_FIELDS if is_named_secret else ()
    if fields.get("kind") == "Secret":  # Kubernetes
        secret_fields = ("data", "stringData")
    masked = {}
    for key, item in fields.items():
        if key in ("rows", "data") and isinstance(item, list):
            item = _mask_columns(item, fields.get("columns"))
        if is_secret_name(key) or key in secret_fields:
            item = _mask_whole(item)
        masked[_mask_value(key, redact)] = _mask_value(item, redact, depth + 1)
    return masked


def _mask_columns(rows: list[Any], columns: object) -> list[Any]:
    """In a query's result, masks the cells of a column such as `password`."""
    if not isinstance(columns, list):
        return rows
    secret = {n for n, name in enumerate(columns) if isinstance(name, str) and is_secret_name(name)}

    def mask_row(row: list[Any]) -> list[Any]:
        return [_mask_whole(cell) if n in secret else cell for n, cell in enumerate(row)]

    return [mask_row(row) if isinstance(row, list) else row for row in rows]


def _mask_whole(value: Any) -> Any:
    """Masks all that is kept under the name of a credential, and leaves its shape."""
    if isinstance(value, list):
        return [item if item in _LOGIN_METHODS else _mask_whole(item) for item in value]
    if isinstance(value, dict) and _is_schema(value):
        samples = value.keys() & {"default", "const", "example", "examples", "value"}
        return value | {key: _mask_whole(value[key]) for key in samples}
    if isinstance(value, dict):
        return {key: _mask_whole(item) for key, item in value.items()}
    return MASK if type(value) in (str, int) else value


def _is_schema(value: dict[str, Any]) -> bool:
    """A tool's definition describes its `password` argument, and holds no password."""
    kind = value.get("type")
    if isinstance(kind, list) and kind:
        kind = kind[0]
    return kind in _JSON_TYPES or not value.keys().isdisjoint(("anyOf", "oneOf", "allOf", "$ref"))


def _is_secret_header(pair: list[Any]) -> bool:
    """A name and its value, as opposed to two names such as `["username", "password"]`."""
    if len(pair) != 2 or not all(isinstance(item, str) for item in pair):
        return False
    name, value = pair
    return is_secret_name(name) and not re.fullmatch(r"[a-z_]{1,20}|oauth2", value)
