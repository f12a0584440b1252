"""Content on its way out of the process: redacted, with credentials masked, and capped."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentotel.formats import steps
from agentotel.formats.span import Attributes
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.messages import Message
from agentotel.model.step import Step

MAX_VALUE_BYTES = 256 * 1024
MASK = "[masked]"

Redactor = Callable[[str], str]

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key)?|(?:api|access|private)[_-]?key"
    r"|(?:access|refresh|auth|api|session|bearer|id)[_-]?token|authorization|cookie|credentials?)"
)
_SECRET_KEY = re.compile(rf"(?:.*{_SECRET_NAME}|token)", re.IGNORECASE)
_SECRET_TEXT = re.compile(
    r"(?<![A-Za-z0-9])(?:[sr]k[-_][\w-]{16,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|xox[a-z]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|hf_[A-Za-z0-9]{30,}|glpat-[\w-]{20,})"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
    r"|(?P<scheme>\b(?:Bearer|Basic) )(?=[\w.~+/=-]{0,60}[\d=])[\w.~+/=-]{12,}"
    r"|(?P<user>://[^\s/:@]{1,100}:)[^\s/@]{1,200}(?=@)"
    rf"|(?P<name>(?i:{_SECRET_NAME})"
    r"""(?:["']?\s?[:=]\s?["']|=|: (?=[^\s"']{0,60}\d)))[^\s"'&,;]{4,}"""
)
_MEDIA = re.compile(r"data:([\w.+-]+/[\w.+-]+);base64,([A-Za-z0-9+/=]{256,})")
# Cheap to look for, and present wherever one of the patterns above can match.
_HINTS = (
    *(
        "pass",
        "secret",
        "key",
        "token",
        "authorization",
        "cookie",
        "credential",
        "bearer ",
        "basic ",
    ),
    *("sk-", "sk_", "rk-", "rk_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat", "xox"),
    *("akia", "asia", "aiza", "hf_", "glpat", "eyj", "://", ";base64,"),
)
_SCHEMAS = (names.TOOL_DEFINITIONS, names.TOOL_DEFINITION)
# The words of the message format itself, which a redaction hook must not rewrite.
_FORMAT_KEYS = ("role", "type", "finish_reason")


def exportable(step: Step, redact: Redactor | None, private_tools: set[str]) -> Attributes:
    """A step's content attributes, marked as partial when anything had to change."""
    attributes: Attributes = {}
    if private_tools and step.is_chat:
        step, whole = _withhold(step, private_tools), step
        if step != whole:
            attributes[names.PARTIAL] = True
    for name, text in steps.content(step).items():
        attributes[name] = clean(text, redact, schema=name in _SCHEMAS)
        if attributes[name] != text:
            attributes[names.PARTIAL] = True
    return attributes


def _withhold(step: Step, private_tools: set[str]) -> Step:
    """A private tool's arguments and results are in the model's messages too."""
    public_ids: set[str] = set()

    def withhold(message: Message) -> Message:
        if message.role == "tool":
            # A result whose call is not in view may be a private tool's.
            return message if message.call_id in public_ids else message._replace(text=MASK)
        private = [call for call in message.tool_calls if call.name in private_tools]
        public_ids.update(call.id for call in message.tool_calls)
        public_ids.difference_update(call.id for call in private)
        calls = (c._replace(arguments="{}") if c in private else c for c in message.tool_calls)
        return message._replace(tool_calls=tuple(calls))

    messages = step.input_messages and list(map(withhold, step.input_messages))
    return replace(step, input_messages=messages, reply=step.reply and withhold(step.reply))


def clean(text: str, redact: Redactor | None, schema: bool = False) -> str:
    text = jsontext.well_formed(text)
    if not schema and (redact or any(map(text.lower().__contains__, _HINTS))):
        text = _mask(text, redact)
    return _cap(text) if len(text) * 4 > MAX_VALUE_BYTES else text


def _mask(value: Any, redact: Redactor | None) -> Any:
    if isinstance(value, list):
        return [_mask(item, redact) for item in value]
    if isinstance(value, dict):
        return {
            _mask_key(key, redact): _mask_field(key, item, redact) for key, item in value.items()
        }
    if not isinstance(value, str):
        return value
    if value.startswith(("{", "[")) and (parsed := jsontext.parse(value)) is not value:
        masked = _mask(parsed, redact)
        return value if masked == parsed else jsontext.dump(masked)
    value = _MEDIA.sub(lambda media: f"[{media[1]}, {len(media[2]) * 3 // 4} bytes]", value)
    value = _SECRET_TEXT.sub(lambda s: (s["scheme"] or s["user"] or s["name"] or "") + MASK, value)
    return redact(value) if redact else value


def _mask_key(key: str, redact: Redactor | None) -> str:
    return key if key.isidentifier() and len(key) < 20 else str(_mask(key, redact))


def _mask_field(key: str, value: Any, redact: Redactor | None) -> Any:
    if key in _FORMAT_KEYS and isinstance(value, str) and value.isidentifier():
        return value
    is_scalar = isinstance(value, str | int) and not isinstance(value, bool)
    return MASK if is_scalar and _SECRET_KEY.fullmatch(key[-64:]) else _mask(value, redact)


def _cap(text: str) -> str:
    """JSON stays JSON: its longest strings and lists are shortened until it fits."""
    if len(text.encode()) <= MAX_VALUE_BYTES:
        return text
    value = jsontext.parse(text)
    if not isinstance(value, dict | list):
        return text.encode()[: MAX_VALUE_BYTES - 3].decode(errors="ignore") + "…"
    length = MAX_VALUE_BYTES // 2
    while (
        length and len((text := jsontext.dump(_shorten(value, length))).encode()) > MAX_VALUE_BYTES
    ):
        length //= 4
    return text if length else "[]" if isinstance(value, list) else "{}"


def _shorten(value: Any, length: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= max(length, 64) else value[: max(length, 64)] + "…"
    if isinstance(value, list):
        # The newest messages are at the end, and the request is at the start.
        kept = value if len(value) <= 2 * length else value[:length] + value[-length:]
        return [_shorten(item, length) for item in kept]
    if isinstance(value, dict):
        items = list(value.items())[: max(length, 8)]
        return {_shorten(key, length): _shorten(item, length) for key, item in items}
    return value
