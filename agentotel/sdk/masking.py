"""Masks credentials and inline media, and applies the application's redaction hook."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from agentotel.model import jsontext

MASK = "[masked]"

Redactor = Callable[[str], str]

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key)?|(?:api|access|private)[_-]?key"
    r"|(?:access|refresh|auth|api|session|bearer|id)[_-]?token|authorization|cookie|credentials?)"
)
# Any other token is a secret too, unless it turns pages.
_SECRET_KEY = rf".*{_SECRET_NAME}|pwd|(?!.*(?:page|next|continu|cursor|max)).*token"
_URL_LOGIN = r"(?:/|\\u002f)[^ /:@]*:[^ /@]+@"
# A pattern is slow, so it runs only on text that has one of its hints. Its group, if any, is kept.
_SECRET_TEXT = {
    "sk-|sk_|rk-|rk_": r"(?<![A-Za-z0-9])[sr]k[-_][\w-]{16,}",
    "ghp_|gho_|ghu_|ghs_|ghr_|github_pat|glpat|xox|hf_": (
        r"(?<![A-Za-z0-9])(?:(?:gh[pousr]|github_pat)_\w{20,}|glpat-[\w-]{20,}"
        r"|xox[a-z]-[\w-]{10,}|hf_[A-Za-z0-9]{30,})"
    ),
    "akia|asia|aiza": r"A(?<![A-Za-z0-9]A)(?:[KS]IA[A-Z0-9]{16}|Iza[\w-]{30,})",
    "eyj": r"eyJ(?<![\w-]eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    "-----begin": (r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"),
    "bearer |basic |token ": (
        r"((?:Bearer|bearer|Basic|Token) )(?=[\w.~+/=-]{0,60}[\d=])[\w.~+/=-]{12,}"
    ),
    _URL_LOGIN: r"(://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)",
    "key=|token=|sig=|signature=": r"([?&](?:key|token|sig|signature)=)[^\s\"'&]{12,}",
    (
        "passw|passphrase|secret|authorization|cookie|credential|token"
        "|_key|-key|apikey|accesskey|privatekey"
    ): (
        rf"((?i:{_SECRET_NAME})"
        r"""(?:["']?\s?[:=]\s?["']|=|(?:: ?| = )(?=[^\s"']{0,60}\d)))[^\s"'&,;]{4,}"""
    ),
}
_MEDIA = r"data:([\w.+-]+/[\w.+-]+);base64,([A-Za-z0-9+/=]{256,})"
# Plain words alone, since those are searched for with vector instructions.
_WORDS = "|".join(("pwd", ";base64,", *(hints for hints in _SECRET_TEXT if hints != _URL_LOGIN)))
# One search of a whole part is quicker than one of each string in it, but each level repeats it.
_SEARCHED_LEVELS = 3
# The words of the message format itself, which a redaction hook must not rewrite.
_FORMAT_WORDS = frozenset(
    (
        *("role", "system", "user", "assistant", "tool", "parts", "type", "text", "content"),
        *("reasoning", "tool_call", "tool_call_response", "id", "name", "arguments", "response"),
        *("is_error", "omitted_media", "finish_reason", "stop", "tool_calls", "length"),
    )
)


@cache
def _search(hints: str) -> Callable[[str], bool]:
    """Rust's regex, by way of pydantic, reads 10 KB in 5 µs. One `in` for each hint takes 250."""
    from pydantic_core import SchemaValidator, core_schema

    return SchemaValidator(core_schema.str_schema(pattern=hints)).isinstance_python


def _is_suspect(lower: str) -> bool:
    return _search(_WORDS)(lower) or ("@" in lower and _search(_URL_LOGIN)(lower))


def mask(text: str, redact: Redactor | None) -> str:
    """JSON stays JSON, and text with nothing to hide stays as it is."""
    if not text.isascii():
        text = jsontext.well_formed(text)  # The search would find nothing beside a lone surrogate.
    lower = text.lower()
    suspect = _is_suspect(lower)
    if not suspect and not redact:
        return text
    if text.lstrip().startswith(("{", "[")) and (parsed := jsontext.parse(text)) is not text:
        masked = _mask_value(parsed, redact)
        return text if masked == parsed else jsontext.dump(masked)
    if ";base64," in lower:
        text = re.sub(_MEDIA, lambda media: f"[{media[1]}, {len(media[2]) * 3 // 4} bytes]", text)
    for hints, pattern in _SECRET_TEXT.items() if suspect else ():
        if _search(hints)(lower):
            text = re.sub(pattern, lambda secret: "".join(secret.groups()) + MASK, text)
    return jsontext.well_formed(redact(text)) if redact else text


def _mask_value(value: Any, redact: Redactor | None, depth: int = 0) -> Any:
    if isinstance(value, str):
        return value if value in _FORMAT_WORDS else mask(value, redact)
    searched_whole = not redact and 0 < depth <= _SEARCHED_LEVELS and type(value) in (list, dict)
    if searched_whole and not _is_suspect(jsontext.dump(value).lower()):
        return value
    if isinstance(value, list):
        if _is_secret_header(value):
            return [value[0], MASK]
        return [_mask_value(item, redact, depth + 1) for item in value]
    if isinstance(value, dict):
        return {
            _mask_value(key, redact): (
                MASK if _is_secret(key, item) else _mask_value(item, redact, depth + 1)
            )
            for key, item in value.items()
        }
    if redact and type(value) in (int, float):  # A card or telephone number may be one.
        redacted = mask(str(value), redact)
        return value if redacted == str(value) else redacted
    return value


def _is_secret(key: str, value: Any) -> bool:
    return type(value) in (str, int) and _is_secret_key(key[-64:])


@lru_cache(1024)
def _is_secret_key(key: str) -> bool:
    return re.fullmatch(_SECRET_KEY, key, re.IGNORECASE) is not None


def _is_secret_header(pair: list[Any]) -> bool:
    """A name and its value, as opposed to two names such as `["password", "oauth2"]`."""
    if len(pair) != 2 or not all(isinstance(item, str) for item in pair):
        return False
    return _is_secret(*pair) and len(pair[1]) >= 12 and any(map(str.isdigit, pair[1][:60]))
