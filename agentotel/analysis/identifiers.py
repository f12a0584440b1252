"""Which values point at one thing that exists, and so cannot be made up."""

import re

from agentotel.analysis.calls import Call, Value
from agentotel.analysis.effects import verb, words

EMAIL = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
URL = r"(?:https?://|www\.)[^\s<>\"'`()\[\]\\]{3,300}[^\s<>\"'`()\[\]\\.,;:!?*]"
# Letters and at least three digits in one token: ORD-1001, jane_doe_4821, an IBAN.
CODE = r"(?=[\w-]{0,60}[A-Za-z])(?=(?:[A-Za-z_-]{0,40}\d){3})[A-Za-z0-9][\w-]{3,62}[A-Za-z0-9]"

_EMAIL = re.compile(EMAIL, re.ASCII)
_CODE = re.compile(f"#?{CODE}", re.ASCII)
_ADDRESS = re.compile(f"{URL}|(?<![\\w.+-]){EMAIL}", re.ASCII)
# Dates, times, durations, sizes and offsets look like codes, and are computed, not looked up.
_MEASURE = re.compile(
    r"\d{4}-?\d\d-?\d\d(?:[T_-].*)?|P[\dTYMWDHS]+|[\d.x-]+[a-z]{0,4}|(?:FY|Q\d-?)?\d{4}(?:-?[QWH]\d+)?"
    r"|\d\d?-[a-z]{3}-\d+|#[0-9a-f]{6}",
    re.IGNORECASE,
)
_ID_WORDS = {"id", "ids", "uuid", "guid", "iban", "sku", "ref", "reference", "account", "isbn"}
_CHOSEN_WORDS = {"idempotency", "nonce", "request", "correlation", "trace", "password", "seed"}
_TEXT_WORDS = set(
    """query q search keyword keywords term text title subject name filename path file label tag
    tags note notes comment description message body content reason summary pattern expression
    command code model version format color encoding algorithm branch slug key type""".split()  # noqa: SIM905
)
_CREATES = ("create", "register", "insert", "put", "save", "store")


def is_id_key(key: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(key)[-1:])


def is_identifier(call: Call, value: Value) -> bool:
    """Whether an argument must have been read somewhere, not chosen or worked out."""
    text, key = str(value.value), words(value.key)
    if isinstance(value.value, float) or len(text) > 200 or not _CHOSEN_WORDS.isdisjoint(key):
        return False
    if is_id_key(value.key):
        # `create_ticket(ticket_id=...)` names something new.
        new = verb(call.name) in _CREATES and set(key[:-1]) <= set(words(call.name))
        return (
            not new and text not in ("0", "-1") and " " not in text and bool(re.search(r"\d", text))
        )
    if not _TEXT_WORDS.isdisjoint(key[-1:]):
        return False
    return bool(_EMAIL.fullmatch(text) or (_CODE.fullmatch(text) and not _MEASURE.fullmatch(text)))


def addresses(text: str) -> list[str]:
    """The e-mail and web addresses in a text."""
    if "@" not in text and "://" not in text and "www." not in text:
        return []
    return _ADDRESS.findall(text[:20_000])


def codes(text: str) -> list[str]:
    tokens = re.findall(r"[\w-]{5,64}", text[:20_000], re.ASCII)
    return [
        t for t in tokens if not t.isalpha() and _CODE.fullmatch(t) and not _MEASURE.fullmatch(t)
    ]
