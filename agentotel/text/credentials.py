"""Recognises credentials in text, and the names under which they are kept.

Every pattern takes linear time: it starts at a fixed word, and a part that can fail is bounded.
"""

import json
import re
from collections.abc import Callable
from functools import cache, lru_cache

MASK = "[masked]"

_SUFFIX = (
    r"(?:[_-]?(?:value|string|hash|base|data|b64|base64|pem|json|confirm(?:ation)?|old|new"
    r"|prod(?:uction)?|staging|dev|test|live|\d))?"
)
_PASSWORD_ABROAD = "passwort|kennwort|mot de passe|contraseña|senha|пароль|密码|パスワード|비밀번호"
_SHORT_NAMES = "pw|creds|otp|totp|cvv|cvc"
_OTHER_NAMES = r"mnemonic|seed[_ -]?phrase|(?:recovery|backup)[_ -]?codes|connect\.sid"
_SECRET_NAME = (
    r"(?:pass(?:word|wd|[_-]?phrase|code)s?|pwd|(?<![a-z])pass|secrets?|credentials?"
    rf"|{_PASSWORD_ABROAD}|{_OTHER_NAMES}|(?<![a-z])(?:{_SHORT_NAMES})"
    r"|(?-i:(?<=[a-z])Pass|sessionid)"
    r"|(?:api|access|private|secret|account|signing|encryption|master|licen[sc]e|subscription"
    r"|client|consumer|service|session|shared|auth|app|admin|ssh|hmac|functions|storage)"
    r"[_ .-]?keys?"
    r"|(?:access|refresh|auth|api|bearer)[_-]?tokens|token|authorization|(?<![a-z])auth|cookies?"
    r"|jwt|jsessionid|phpsessid|(?-i:(?<=[A-Z0-9])_(?:KEY|PAT)))"
    rf"{_SUFFIX}"
)
_NAME_HINTS = (
    "pass|pwd|secret|credential|key|token|auth|cookie|jwt|sessionid|sessid|_pat"
    f"|{_PASSWORD_ABROAD}|{_SHORT_NAMES}|{_OTHER_NAMES}"
)
_LONGEST_QUALIFIER = len("subscription_")
_NAME_END = rf"(?:word|wd|[_-]?phrase|code|orization)?s?{_SUFFIX}"
# These end like the name of a credential, but turn pages, count or sort.
_HARMLESS_NAME = re.compile(
    r"(?:page|next|continu|cursor|max|sync|per|[be]os|pad|stop)[a-z_-]{0,12}token$"
    r"|(?:primary|foreign|sort|partition|public|cache|idempotency)_key$"
    r"|(?:boarding|day|season|first|second)[_ -]?pass$",
    re.IGNORECASE,
)
_QUOTED = r"""\\"[^"\n]{1,4096}?(?=\\")|"(?:[^"\\\n]|\\.)++|'(?:[^'\\\n]|\\.)++"""
_SIGN = r"""(?:\\?["'`\]*]){0,2}[ \t]{0,16}(?:=>|:=|[:=\uff1a])(?:\*\*)?[ \t]{0,16}"""
_ASSIGNMENT = (
    rf"(?P<name>(?i:{_SECRET_NAME}))(?P<sign>{_SIGN}| is:? )"
    rf"""(?P<value>[\[{{]["'][^\]}}\n]++|b?(?:{_QUOTED})"""
    rf"""|[^\s"'=](?:[^\s"'&;]|[&;](?![\w ]{{1,32}}=|\s|$))*+)"""
)
_PLAIN_WORD = re.compile(r"[A-Z]?[a-z]{1,15}[.,:!?)]?|[^\x00-\x7f]+")
# After a name and a mere space, only a word that mixes letters and digits is taken for its value.
_MIXED_WORD = r"""(?=[^\s"']{0,64}\d)(?=[^\s"']{0,64}[A-Za-z])[\w+/!@#$%^&*.~-]{8,}+=*"""
_NO_VALUE = frozenset(("none", "null", "true", "false", "{", "[", "|", MASK))

_VENDOR_PREFIX = (
    "(?:hf|gsk|r8|npm|whsec|shp(?:at|ss|ca)|do[opr]_v1|lsv2|pcsk|glsa|ntn|lin_api|dckr_pat)_"
)
_KEY_FORMATS = {
    "sk-|sk_|rk-|rk_": r"[sr]k[-_][\w-]{16,}",
    "gh[pousr]_|github_pat_": r"(?:gh[pousr]|github_pat)_\w{20,}",
    "gl(?:pat|dt|rt|ptt)-|xox[a-z]-|xapp-|xai-|pplx-|tvly-|pypi-|gocspx-": (
        r"(?:gl(?:pat|dt|rt|ptt)|xox[a-z]|xapp|xai|pplx|tvly|pypi|GOCSPX)-"
        r"(?=[\w-]{0,60}[\dA-Z])[\w-]{10,}"
    ),
    _VENDOR_PREFIX: rf"{_VENDOR_PREFIX}(?=[\w-]{{0,60}}[\dA-Z]|[a-z]{{30}})[\w-]{{20,}}",
    "a[ks]ia[a-z0-9]{16}|aiza": r"(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,})",
    r"ya29\.|hvs\.|sg\.|dapi[0-9a-f]|atatt": (
        r"(?:(?:ya29\.|hvs\.|SG\.|ATATT)[\w.=-]{20,}|dapi[0-9a-f]{32})"
    ),
    "eyj": r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w.-]*",
}
# A pattern is slow, so it runs only on text whose lower case has its hint. Its group is kept.
_FORMS = {
    **{hint: rf"(?<![A-Za-z0-9]){form}" for hint, form in _KEY_FORMATS.items()},
    "-----begin": (
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-(?!----))*+"
        r"(?:-----END [A-Z ]{0,40}-----)?"
    ),
    "authorization|cookie": (
        r"((?i:authorization|cookie):[ \t]{0,16})"
        r"(?=(?i:bearer|basic|token|digest|negotiate|ntlm|api-?key|bot|aws4\S{0,20}) "
        r"|[\w.-]{1,64}=)"
        r"""(?:[^\r\n"']|(?<==)"[^"\r\n]{0,4096}")++"""
    ),
    "bearer |basic |token ": (
        r"((?:(?i:bearer)|Basic|Token) )(?=[\w.~+/=-]{1,60}?[\d=A-Z])[\w.~+/=-]{12,}"
    ),
    "key=|sig=|signature=": r"([?&](?i:key|sig|(?:x-amz-|x-goog-)?signature)=)[^\s\"'&]{12,}",
    r"hooks\.slack\.com|/api/webhooks/|api\.telegram\.org": (
        r"(hooks\.slack\.com/[a-z]{1,16}/|/api/webhooks/|api\.telegram\.org/bot)[\w/:-]{16,}"
    ),
    "--[a-z-]*(?:pass|secret|key|token)|sshpass": (
        rf"((?:--[a-z-]{{0,24}}?{_SECRET_NAME}(?<!page-token)|sshpass -p) )(?!-)(?:{_QUOTED}|\S+)"
    ),
    "curl ": r"""((?<!\S)(?:-u ?|--user[ =])["']?[^\s:]{1,100}:)[^\s"']+""",
    "mysql": r"""(mysql[^\n]{0,120}? -p)\S+""",
    "(?:password|identified by) '": r"((?:PASSWORD|(?i:with password|identified by)) ')[^'\n]+",
    "machine ": r"(login \S{1,100}\s{1,16}password )\S+",
    rf"(?:{_NAME_HINTS}){_NAME_END}>": (
        rf"(<[\w:.-]{{0,40}}?(?i:{_SECRET_NAME})>)(?:<!\[CDATA\[)?[^<]++(?=</)"
    ),
    " login |redis-cli ": r"((?: login [^\n]{0,120}?-p|redis-cli [^\n]{0,120}?-a) )(?!-)\S+",
    "jdbc:oracle:": r"(jdbc:oracle:\w{1,8}:\w{1,64}/)[^\s@]{1,200}(?=@)",
    r"@tcp\(": r"(\w:)[^\s:]{1,200}(?=@tcp\()",
    # A token in place of a user's name.
    r"://[a-z0-9_-]{20}[a-z0-9_-]*(?::[a-z-]*)?@": r"(://)[\w-]{20,200}(?=(?::[a-z-]{0,20})?@)",
    r"(?:password|secret|token|key)%3d": r"((?i:password|secret|token|api_?key)%3[Dd])[^\s\"'&]+",
    r"(?:password|requirepass|(?:api|access|secret)[_ -]?key)(?:[ \t]|\\t)": (
        r"((?i:password|requirepass|(?:api|secret[_ -]?access|secret)[_ -]?key)"
        rf"(?: for [^\n]{{1,40}}? is)?[ \t]{{1,16}}){_MIXED_WORD}"
    ),
    # A name and its value as the arguments of a call, or a login as a pair.
    rf"""\(\\?["'][a-z0-9_.-]*(?:{_NAME_HINTS}){_NAME_END}\\?["'],""": (
        rf"""(\(["'][\w.-]{{0,40}}?(?i:{_SECRET_NAME})["'], ?["'])(?![a-z_]{{0,20}}["'])[^"'\n]+"""
    ),
    r"auth ?=? ?\(": r"""((?i:auth) ?=? ?\(["'][^"'\n]{1,100}["'], ?["'])[^"'\n]+""",
    # In YAML, all the lines that are indented under the name, unless they are a schema.
    rf"(?:{_NAME_HINTS}){_NAME_END}:[ |>+-]*(?:\r?\n|\\[rn])": (
        rf"(?m)^( {{0,40}}+)([\w.-]{{0,40}}?(?i:{_SECRET_NAME}):[ |>+-]{{0,8}}\r?\n\1(?: ++|- ))"
        r"(?!type:|description:)[^\n]*+(?:\n\1(?: |- )[^\n]*+)*+"
    ),
    # A name and its value as two fields, as in a container's environment.
    rf"(?:{_NAME_HINTS}){_NAME_END}[\"',\s]+value": (
        rf"""((?i:{_SECRET_NAME}["',\s]{{1,40}}value){_SIGN}["']?)[^\s"']+"""
    ),
}
_URL_LOGIN_HINT = r"(?:/|\\[uU]002[fF])[^ /:@]*:[^ /@]+@"
_URL_LOGIN = r"(://[^\s/:@]{0,100}:)[^\s/]{1,200}(?=@)"
# The name ends here, as a key, in an assignment, or as the value of a field such as `name`.
_ASSIGNMENT_HINT = rf"(?:{_NAME_HINTS}){_NAME_END}(?:[\\\"'`\]*]|[ \t]*[:=\uff1a]| is)"
# The name heads a table's column: the first, or one after another.
_HEADING_HINT = (
    rf"(?:{_NAME_HINTS}){_NAME_END}(?:[,;\t]\S|\\t| *\|)"
    rf"|(?:[,;\t]|\\t|\| *)[a-z0-9_. -]*(?:{_NAME_HINTS}){_NAME_END} *(?:[\r\n]|\\[rn])"
)
# JSON may spell letters outside ASCII as escapes, which have no lower case.
_ESCAPED_HINT = json.dumps(f"{_PASSWORD_ABROAD}|Пароль")[1:-1].replace("\\", r"\\")
_ANY_HINT = "(?i)" + "|".join((";base64,", _ESCAPED_HINT, _ASSIGNMENT_HINT, _HEADING_HINT, *_FORMS))


@cache
def _search(hints: str) -> Callable[[str], bool]:
    """Rust's regex, by way of pydantic, is many times quicker than `re` or `in` for each hint."""
    from pydantic_core import SchemaValidator, core_schema

    return SchemaValidator(core_schema.str_schema(pattern=hints)).isinstance_python


def is_suspect(text: str) -> bool:
    """Whether the text may hold a credential or inline media."""
    return _search(_ANY_HINT)(text) or _has_url_login(text)


def _has_url_login(text: str) -> bool:
    return "@" in text and _search(_URL_LOGIN_HINT)(text)


def mask_text(text: str, lower: str) -> str:
    """Replaces each credential in the text, whose lower case is `lower`."""
    if _has_url_login(lower):
        text = re.sub(_URL_LOGIN, _mask_form, text)
    for hint, form in _FORMS.items():
        if _search(hint)(lower):
            text = re.sub(form, _mask_form, text)
    if _search(_ASSIGNMENT_HINT)(lower):
        text = _mask_assignments(text)
    return text


def _mask_form(found: re.Match[str]) -> str:
    return "".join(found.groups()) + MASK


def _mask_assignments(text: str) -> str:
    # Only this letter is longer in lower case, and the positions must agree.
    lower = text.replace("\u0130", "I").lower()
    pieces = []
    copied = 0
    position = 0
    while found := _next_assignment(text, lower, position):
        position = found.end()
        if not _assigns_a_secret(found):
            # A short value may be the next name, as in "the password is: token=...".
            if len(found["value"]) < 200:
                position = found.start("value")
            continue
        opening = re.match(r"""b?\\?["']|[\[{](?=["'])|""", found["value"])
        assert opening
        if not opening[0] and _is_setting(found):
            position = _end_of_setting(text, position)
        pieces += [text[copied : found.start("value")], opening[0], MASK]
        copied = position
    return "".join(pieces) + text[copied:]


def _next_assignment(text: str, lower: str, position: int) -> re.Match[str] | None:
    """The full pattern is slow to search with, so it is only tried just before each hint."""
    assignment = re.compile(_ASSIGNMENT)
    for hint in re.compile(_ASSIGNMENT_HINT).finditer(lower, position):
        for start in range(max(position, hint.start() - _LONGEST_QUALIFIER), hint.start() + 1):
            if found := assignment.match(text, start):
                return found
    return None


def _assigns_a_secret(found: re.Match[str]) -> bool:
    text = found.string
    value = found["value"]
    sign = found["sign"]
    if _HARMLESS_NAME.search(text[max(0, found.start() - 24) : found.end("name")]):
        return False
    if value.lower().rstrip(",}") in _NO_VALUE:
        return False
    if sign.startswith(" is"):
        return re.search(r"\d|[a-z][A-Z]|^[\"']", value) is not None
    if "=" in sign or _is_setting(found) or not _PLAIN_WORD.fullmatch(value):
        return True
    # In "Reset your password: follow the link", a sentence goes on.
    return re.match(r" [a-z]", text[found.end() : found.end() + 2]) is None


def _is_setting(found: re.Match[str]) -> bool:
    """Whether the name begins its line, as in YAML, where a value may have spaces."""
    before = found.string[max(0, found.start() - 80) : found.start()]
    line = before.rpartition("\n")[2]
    return found["sign"].endswith(" ") and re.fullmatch(r"[ \t-]*+[\w.-]*+", line) is not None


def _end_of_setting(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def is_secret_name(name: str) -> bool:
    """Whether a key, header or variable of this name holds a credential."""
    return _is_secret_name(name[-64:].rstrip())


@lru_cache(1024)
def _is_secret_name(name: str) -> bool:
    return bool(re.search(rf"(?i:{_SECRET_NAME})$", name)) and not _HARMLESS_NAME.search(name)
