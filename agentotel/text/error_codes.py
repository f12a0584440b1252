"""Finds a short code for why a call failed. It is exported by default, so it is never free text."""

import builtins
import re
from collections.abc import Iterator
from typing import Any

from agentotel.text import exit_status, structure
from agentotel.text.patterns import regex

_MAX_RESULT = 8192
_MAX_CODE = 48
_MAX_DIGITS = 5
_MAX_DEPTH = 3
_CLASS = regex(r"(?:[A-Za-z_][\w<>]*\.)*([A-Z][A-Za-z0-9]{1,63})", re.ASCII)
_RAISED = regex(r"(?:Error: )?(?:\w+\.)*([A-Z][A-Za-z]{1,40}(?:Error|Exception))[:(]", re.ASCII)
_HTTP_STATUS = regex(
    r"\b(?:http(?:/[\d.]+)?(?: error| status)?|status(?:[ _]code)?|error code)\W{1,3}([45]\d\d)\b"
    r"|^(?:error\W{1,3})?([45]\d\d) (?:client|server) error\b",
    re.IGNORECASE,
)
# Words in one case, CamelCase, or a prefix with a number, as in ORA-00942. No key looks like that.
_CODE = regex(
    r"[a-z]{1,20}\d?(?:[_-][a-z]{1,20}\d?){0,4}"
    r"|[A-Z]{1,20}\d?(?:[_-][A-Z]{1,20}\d?){0,4}"
    r"|(?:[A-Z][a-z]{1,19}){1,5}"
    r"|[A-Z]{1,6}[_-]?\d{1,5}"
    r"|-?\d{1,5}"
)
# Most specific first.
_CODE_KEYS = ("declinecode", "errorcode", "errcode", "code", "errno", "errortype")
_STATUS_KEYS = ("statuscode", "httpstatus", "status")
_MESSAGE_KEYS = ("error", "reason")
_NESTING_KEYS = ("error", "errors", "detail", "extensions")


def of_exception(error_type: str) -> str | None:
    """Return the class in an error's type, or the HTTP status that some emitters give as one."""
    if _is_http_status(error_type):
        return error_type
    named = _CLASS.fullmatch(error_type)
    return named[1] if named else None


def status_in(result: str) -> str | None:
    """Return the exit status, HTTP status or built-in exception that a failed result states."""
    if status := exit_status.read(result):
        return f"exit_{status}"
    for fields in _envelopes(result):
        for key in (*_STATUS_KEYS, "code"):
            if _is_http_status(str(fields.get(key))):
                return str(fields[key])
    head = result[:300].strip()
    if stated := _HTTP_STATUS.search(head):
        return stated[1] or stated[2]
    raised = _RAISED.match(head)
    return raised[1] if raised and hasattr(builtins, raised[1]) else None


def tokens_in(result: str) -> Iterator[str]:
    """Yield the code-shaped values under keys such as `code`, and a library's exception class.

    One may still be the user's data.
    """
    envelopes = list(_envelopes(result))
    for key in (*_CODE_KEYS, *_MESSAGE_KEYS):
        for fields in envelopes:
            token = str(fields.get(key))
            is_one_word = token.isalpha() and not token.isupper()
            if key not in fields or not _is_code(fields[key]):
                continue
            # One word under `error` is a short message, and may be anybody's name.
            if key in _CODE_KEYS or not is_one_word:
                yield token
    if not status_in(result) and (raised := _RAISED.match(result[:300].strip())):
        yield raised[1]


def _is_code(value: Any) -> bool:
    if type(value) not in (str, int) or not value:
        return False
    token = str(value)
    digits = sum(map(str.isdigit, token))
    return len(token) <= _MAX_CODE and digits <= _MAX_DIGITS and bool(_CODE.fullmatch(token))


def _is_http_status(text: str) -> bool:
    return len(text) == 3 and text.isascii() and text.isdigit() and text[0] in "45"


def _envelopes(result: str) -> Iterator[dict[str, Any]]:
    """Yield the result's fields and those of the errors inside it, with keys in one spelling."""
    value = structure.parse(result.strip()) if len(result) <= _MAX_RESULT else None
    for _ in range(_MAX_DEPTH):
        if isinstance(value, list) and value:
            value = value[0]
        if not isinstance(value, dict):
            return
        fields = {str(key).lower().replace("_", ""): item for key, item in value.items()}
        yield fields
        nested = (fields.get(key) for key in _NESTING_KEYS)
        value = next((item for item in nested if isinstance(item, dict | list)), None)
