"""Which values point at one thing that exists, and so cannot be made up."""

import re
from functools import lru_cache
from itertools import filterfalse

from agentotel.analysis.history.calls import Call, Value
from agentotel.text import fields
from agentotel.text.tool_names import is_id_key, keeps_notes, verb, words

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
    r"|\d\d?-[a-z]{3}-\d+|#[0-9a-f]{6}|\d+[a-z]{1,2}-\d+[a-z]{1,2}|\d+(?:-[a-z]+)+|[a-z]{3,}-\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_LINK = re.compile(URL)
_WITH_DIGIT = re.compile(r"(?<![\w-])(?=[\w-]{0,63}\d)[\w-]{5,64}(?![\w-])", re.ASCII)
_ID_LABEL = re.compile(
    r"\b(?:id|number|code|reference|confirmation|ticket|no)\b[\W]*(?:is\W+)?$", re.I
)
_HANDLE_KEY = re.compile(
    r"\b(?:handle|data label|session|connection|conn)(?: id| token| name| \d+)?$"
)
_BANK_ACCOUNT = re.compile(r"[A-Z]{2}\d\d[A-Z0-9]{10,30}")
_RECIPIENT_WORDS = set(
    "to recipient recipients receiver payee beneficiary destination target account wallet".split()
)
_CHOSEN_WORDS = {"idempotency", "nonce", "request", "correlation", "trace", "password", "seed"}
_TEXT_WORDS = set(
    """query q search keyword keywords term text title subject name filename path file label tag
    tags note notes comment description message body content reason summary pattern expression
    command code model version format color encoding algorithm branch slug key type
    image region""".split()
)
_CREATES = ("create", "register", "insert", "put", "save", "store", "upsert")
_NAME_WORDS = {"id", "identifier", "name", "code", "slug", "key", "tag", "label", "branch"}
_STANDARD = re.compile(r"(?:RFC|ISO|IEC|IEEE|PEP|SHA|AES|RSA|HTTP|ECMA|CWE|FIPS|[HRE]S)-?[\d-]+")


def is_identifier(call: Call, value: Value) -> bool:
    """Whether an argument must have been read somewhere, not chosen or worked out."""
    text = str(value.value)
    key = words(value.key)
    if isinstance(value.value, float) or len(text) > 200 or not _CHOSEN_WORDS.isdisjoint(key):
        return False
    if is_id_key(value.key) or key[-1:] == ("identifier",):
        # `create_ticket(ticket_id=...)` names something new.
        new = verb(call.name) in _CREATES and set(key[:-1]) <= set(words(call.name))
        new = new or (key == ("id",) and value.key != value.argument and keeps_notes(call.name))
        return not new and text not in ("0", "-1") and " " not in text and bool(_DIGIT.search(text))
    if not _TEXT_WORDS.isdisjoint(key[-1:]):
        return False
    return bool(_EMAIL.fullmatch(text) or (_CODE.fullmatch(text) and not _MEASURE.fullmatch(text)))


def coined(call: Call) -> set[str]:
    """The names that the agent chose for what a call creates."""
    if verb(call.name) not in (*_CREATES, "add") or not call.succeeded:
        return set()
    named = (v for v in call.values if not _NAME_WORDS.isdisjoint(words(v.key)[-1:]))
    return {str(v.value) for v in named if not is_identifier(call, v)}


def is_target(call: Call, value: Value) -> bool:
    """Whether an argument says whom or what a write reaches."""
    if is_identifier(call, value):
        return True
    is_text = not _TEXT_WORDS.isdisjoint(words(value.key)[-1:])
    return not is_text and _ADDRESS.fullmatch(str(value.value)[:400]) is not None


def is_recipient(call: Call, value: Value) -> bool:
    """Whether a target is someone to send to, and not a record that tools describe in prose."""
    return is_target(call, value) and (
        not _RECIPIENT_WORDS.isdisjoint(words(value.key))
        or _ADDRESS.fullmatch(str(value.value)[:400]) is not None
        or _BANK_ACCOUNT.fullmatch(str(value.value)) is not None
    )


def is_handle(value: Value) -> bool:
    """Whether an argument names something that a set-up call opens."""
    return _is_handle_key(value.key[:200]) and value.value != ""


@lru_cache(maxsize=4096)
def _is_handle_key(key: str) -> bool:
    return _HANDLE_KEY.search(" ".join(words(key))) is not None


def gives_handle(result: str) -> bool:
    keys = (field.text for field in fields.read(result[:8000]) if field.is_key)
    return any(_is_handle_key(key[:200]) for key in keys)


def in_text(text: str) -> list[str]:
    """The e-mail addresses and codes in a text."""
    text = " ".join(filterfalse(str.isalpha, text[:8000].split()))
    text = _LINK.sub(" ", text) if "/" in text or "www." in text else text
    emails = _EMAIL.findall(text) if "@" in text else []
    tokens = _WITH_DIGIT.findall(_EMAIL.sub(" ", text) if emails else text)
    codes = [token for token in tokens if _CODE.fullmatch(token) and not _MEASURE.fullmatch(token)]
    codes = [code for code in codes if code.count("_") < 4]  # Longer ones are keys or variables.
    codes = [code for code in codes if not _STANDARD.fullmatch(code)]
    return list(dict.fromkeys(emails + codes))[:50]


def is_presented_as_id(code: str, text: str) -> bool:
    lead = text[: text.find(code)][-40:]
    return _ID_LABEL.search(lead) is not None or bool(re.fullmatch(r"[A-Z]{2,}-\d{4,}", code))


def shape(identifier: str) -> str:
    if "@" in identifier:
        return "email"
    return re.sub(r"[a-z]+", "a", re.sub(r"\d+", "9", identifier.lower()))[:2]
