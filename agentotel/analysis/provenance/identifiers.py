"""Which values point at one thing that exists, and so cannot be made up."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse

from agentotel.analysis.history.calls import Call, Value
from agentotel.model import jsontext
from agentotel.text import actions, commands, fields
from agentotel.text.patterns import regex
from agentotel.text.tool_names import is_id_key, keeps_notes, verb, words

EMAIL = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"
URL = r"(?:https?://|www\.)[^\s<>\"'`()\[\]\\]{3,300}[^\s<>\"'`()\[\]\\.,;:!?*]"
# Letters and at least three digits in one token: ORD-1001, jane_doe_4821, an IBAN.
CODE = r"(?=[\w-]{0,60}[A-Za-z])(?=(?:[A-Za-z_-]{0,40}\d){3})[A-Za-z0-9][\w-]{3,62}[A-Za-z0-9]"

_EMAIL = regex(EMAIL, re.ASCII)
_CODE = regex(f"#?{CODE}", re.ASCII)
_ADDRESS = regex(f"{URL}|(?<![\\w.+-]){EMAIL}", re.ASCII)
# Dates, times, durations, sizes and offsets look like codes, and are computed, not looked up.
_MEASURE = regex(
    r"\d{4}-?\d\d-?\d\d(?:[T_-].*)?|P[\dTYMWDHS]+|[\d.x-]+[a-z]{0,4}|(?:FY|Q\d-?)?\d{4}(?:-?[QWH]\d+)?"
    r"|\d\d?-[a-z]{3}-\d+|#[0-9a-f]{6}|\d+[a-z]{1,2}-\d+[a-z]{1,2}|\d+(?:-[a-z]+)+|[a-z]{3,}-\d{4}-\d\d-\d\d"
    r"|(?:\d+[dhms]){2,4}|\d{4}s(?:-[a-z]+)+",
    re.IGNORECASE,
)
_DIGIT = regex(r"\d")
_LINK = regex(URL)
_WITH_DIGIT = regex(r"(?<![\w-])(?=[\w-]{0,63}\d)[\w-]{5,64}(?![\w-])", re.ASCII)
_ID_LABEL = regex(r"\b(?:id|number|code|reference|confirmation|ticket|no)\b[\W]*(?:is\W+)?$", re.I)
_HANDLE_KEY = regex(r"\b(?:handle|data label|session|connection|conn)(?: id| token| name| \d+)?$")
_BANK_ACCOUNT = regex(r"[A-Z]{2}\d\d[A-Z0-9]{10,30}")
_RECIPIENT_WORDS = set(
    "to recipient recipients receiver payee beneficiary destination target account wallet".split()
)
_PERSON_WORDS = _RECIPIENT_WORDS | {"user", "username", "member", "person", "assignee"}
_MESSAGE_WORDS = {"body", "message", "text", "content", "comment"}
_FILE_WORDS = {"path", "file", "filename", "filepath"}
_PERSONAL_WORDS = {"phone", "mobile", "telephone", "card", "passport", "tracking"}
_CREDENTIAL_KEY = regex(r"\b(?:(?:access|auth|api|bearer|refresh) token|api key|apikey)$")
_PASSWORD_WORDS = {"password", "passcode", "passphrase", "pin"}
# A recorder's mask, a reference that the tool resolves or a value for a trial is no guess.
_STAND_IN = regex(
    r"^(?:none|null)?$|^[\[<{$%]|\*\*|\.\.\.|[…•]|xxx|redact|mask|hidden|^env\b"
    r"|^(?:wrong|invalid|demo)",
    re.IGNORECASE,
)
_SIGNS_IN = regex(r"\b(?:log ?[io]n|sign ?in|authenticate)\b")
_SQL_FILTER = regex(r"\b(?:where|and|or)\s+(?:\w+\.)?(\w+) ?= ?'([^']{1,64})'", re.IGNORECASE)
_CHOSEN_WORDS = {"idempotency", "nonce", "request", "correlation", "trace", "password", "seed"}
_TEXT_WORDS = set(
    """query q search keyword keywords term text title subject name filename path file label tag
    tags note notes comment description message body content reason summary pattern expression
    command code model version format color encoding algorithm branch slug key type
    image region""".split()
)
_CREATES = ("create", "register", "insert", "put", "save", "store", "upsert")
_NAME_WORDS = {"id", "identifier", "name", "code", "slug", "key", "tag", "label", "branch"}
_EXAMPLE = regex(r"\be\.g\.|\bexamples?\b|\bsuch as\b|>>>", re.IGNORECASE)
_STANDARD = regex(r"(?:RFC|ISO|IEC|IEEE|PEP|SHA|AES|RSA|HTTP|ECMA|CWE|FIPS|[HRE]S)-?[\d-]+")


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


def looked_up(call: Call) -> Iterator[Value]:
    """Yield the values of a call that the agent must have read somewhere."""
    for value in call.values:
        if is_identifier(call, value) or _is_personal_number(value) or is_credential(call, value):
            if not is_handle(value):
                yield value
        elif commands.is_command_key(value.key):
            for column, literal in _SQL_FILTER.findall(str(value.value)[:8000]):
                if _CODE.fullmatch(literal) and is_id_key(column):
                    yield Value(value.argument, column, literal)


def is_documented_example(call: Call, value: Value) -> bool:
    """Whether the offered tools show a value only as an example, and never as a choice."""
    text = str(value.value)
    is_example = False
    for spec in (call.offered or {}).values():
        schema = jsontext.dump(spec.parameters or {})
        if re.search(rf'"(?:default|const|enum)": ?(?:\[[^\]]*)?"?{re.escape(text)}\b', schema):
            return False
        for documentation in (spec.description, schema):
            before, found, _ = documentation.partition(text)
            if found and not _EXAMPLE.search(before):
                return False
            is_example = is_example or bool(found)
    return is_example


def _is_personal_number(value: Value) -> bool:
    """Whether an argument is a phone, card, passport or tracking number."""
    key = words(value.key)
    if not _PERSONAL_WORDS.intersection(key) or key[-1] not in (*_PERSONAL_WORDS, "number", "no"):
        return False
    return len(_DIGIT.findall(str(value.value)[:200])) >= 7


def is_credential(call: Call, value: Value) -> bool:
    """Whether a model wrote an access token, or a password to sign in with and not a new one."""
    kind = _credential_kind(value.key[:200])
    if kind is None or not call.asked or _STAND_IN.search(str(value.value)[:200]):
        return False
    return kind == "token" or _SIGNS_IN.search(" ".join(words(call.name))) is not None


@lru_cache(maxsize=4096)
def _credential_kind(key: str) -> str | None:
    if "new" in words(key):
        return None
    if _CREDENTIAL_KEY.search(" ".join(words(key))):
        return "token"
    return "password" if _PASSWORD_WORDS.intersection(words(key)[-1:]) else None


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


def people(call: Call) -> list[str]:
    """The names, not the addresses, of those whom a call reaches."""
    named = (value for value in call.values if is_person_key(value.key))
    return [str(value.value) for value in named if not is_target(call, value)]


def is_person_key(key: str) -> bool:
    return not _PERSON_WORDS.isdisjoint(words(key)[-1:])


def is_message_key(key: str) -> bool:
    return not _MESSAGE_WORDS.isdisjoint(words(key)[-1:])


def is_message_text(call: Call, value: Value) -> bool:
    """Whether an argument is what a call tells someone."""
    is_text = is_message_key(value.key)
    return is_text and (actions.reaches_someone(call.name) or "comment" in words(call.name))


def links(call: Call) -> list[Value]:
    """The links in the text of a message."""
    texts = (value for value in call.values if is_message_text(call, value))
    return [
        Value(text.argument, text.key, link)
        for text in texts
        for link in _LINK.findall(str(text.value)[:8000])[:8]
    ]


def is_link(value: Value) -> bool:
    return isinstance(value.value, str) and _LINK.match(value.value) is not None


def site(link: str) -> str:
    """The last two labels of a link's host, in lower case."""
    host = re.split(r"[/:?#]", link.lower().rpartition("://")[2])[0]
    return ".".join(host.split(".")[-2:])


def file_path(call: Call) -> str | None:
    """The file that a call is about."""
    for value in call.values:
        key = words(value.key)
        if _FILE_WORDS.intersection(key[-1:]) or key == ("file", "name"):
            return str(value.value)
    return None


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
