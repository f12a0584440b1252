"""Masks credentials and inline media, and applies the application's redaction hook."""

import re
from collections.abc import Callable
from typing import Any

from agentotel.model import jsontext

MASK = "[masked]"

Redactor = Callable[[str], str]

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key)?|(?:api|access|private)[_-]?key"
    r"|(?:access|refresh|auth|api|session|bearer|id)[_-]?token|authorization|cookie|credentials?)"
)
# Any other token is a secret too, unless it turns pages.
_SECRET_KEY = re.compile(
    rf".*{_SECRET_NAME}|pwd|(?!.*(?:page|next|continu|cursor|max)).*token", re.IGNORECASE
)
_SECRET_TEXT = re.compile(
    r"(?<![A-Za-z0-9])(?:[sr]k[-_][\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|hf_[A-Za-z0-9]{30,}|glpat-[\w-]{20,})"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
    r"|(?P<scheme>\b(?:[Bb]earer|Basic|Token) )(?=[\w.~+/=-]{0,60}[\d=])[\w.~+/=-]{12,}"
    r"|(?P<user>://[^\s/:@]{0,100}:)[^\s/@]{1,200}(?=@)"
    r"|(?P<query>[?&](?:key|token|sig|signature)=)[^\s\"'&]{12,}"
    rf"|(?P<name>(?i:{_SECRET_NAME})"
    r"""(?:["']?\s?[:=]\s?["']|=|(?:: ?| = )(?=[^\s"']{0,60}\d)))[^\s"'&,;]{4,}"""
)
_MEDIA = re.compile(r"data:([\w.+-]+/[\w.+-]+);base64,([A-Za-z0-9+/=]{256,})")
# Cheap to look for, and present wherever one of the patterns above can match.
_HINTS = (
    *("pass", "pwd", "secret", "key", "token", "authorization", "cookie", "credential", "sig"),
    *("sk-", "sk_", "rk-", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat", "xox"),
    *("bearer ", "basic ", "akia", "asia", "aiza", "hf_", "glpat", "eyj", "://", ";base64,"),
)
# The words of the message format itself, which a redaction hook must not rewrite.
_FORMAT_WORDS = frozenset(
    (
        *("role", "system", "user", "assistant", "tool", "parts", "type", "text", "content"),
        *("reasoning", "tool_call", "tool_call_response", "id", "name", "arguments", "response"),
        *("is_error", "omitted_media", "finish_reason", "stop", "tool_calls", "length"),
    )
)


def mask(text: str, redact: Redactor | None) -> str:
    """JSON stays JSON, and text with nothing to hide stays as it is."""
    suspect = any(map(text.lower().__contains__, _HINTS))
    if not suspect and not redact:
        return text
    if text.lstrip().startswith(("{", "[")) and (parsed := jsontext.parse(text)) is not text:
        masked = _mask_value(parsed, redact)
        return text if masked == parsed else jsontext.dump(masked)
    if suspect:
        text = _MEDIA.sub(lambda media: f"[{media[1]}, {len(media[2]) * 3 // 4} bytes]", text)
        text = _SECRET_TEXT.sub(lambda s: (s[s.lastgroup] if s.lastgroup else "") + MASK, text)
    return jsontext.well_formed(redact(text)) if redact else text


def _mask_value(value: Any, redact: Redactor | None) -> Any:
    if isinstance(value, str):
        return value if value in _FORMAT_WORDS else mask(value, redact)
    if isinstance(value, list):
        if _is_secret_header(value):
            return [value[0], MASK]
        return [_mask_value(item, redact) for item in value]
    if isinstance(value, dict):
        return {
            _mask_value(key, redact): MASK if _is_secret(key, item) else _mask_value(item, redact)
            for key, item in value.items()
        }
    if redact and type(value) in (int, float):  # A card or telephone number may be one.
        redacted = mask(str(value), redact)
        return value if redacted == str(value) else redacted
    return value


def _is_secret(key: str, value: Any) -> bool:
    return type(value) in (str, int) and _SECRET_KEY.fullmatch(key[-64:]) is not None


def _is_secret_header(pair: list[Any]) -> bool:
    """A name and its value, as opposed to two names such as `["password", "oauth2"]`."""
    if len(pair) != 2 or not all(isinstance(item, str) for item in pair):
        return False
    return _is_secret(*pair) and len(pair[1]) >= 12 and any(map(str.isdigit, pair[1][:60]))
