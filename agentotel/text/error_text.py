"""Recognises the plain text with which tools, runtimes and servers report an error."""

import re

from agentotel.text import actions, english, tool_names
from agentotel.text.patterns import regex

_MAX_PROSE_LENGTH = 400
# How tools, runtimes and servers begin the report of an error.
_ERROR_OPENING = regex(
    r"""\W{0,4}(?:
        (?:(?:tool|api|input|validation|internal|server|execution|unexpected|fatal|mcp)\ ){0,3}
            (?:err(?:or)?|exception|failure|failed)
            (?:\s*[:!\]>\n-]|\.?$|\ (?:-?\d+|in|while|when|code|occurred|to|with|\w+ing)\b)
        | (?:fehler|erreur|erro|错误|錯誤|エラー|오류)(?:\ \d{3})?\s?[:\uff1a]
        | [\w.]+(?:error|exception)\s*[:()] | \w+\.(?:errors|exc)\.\w+[:)]
        | (?-i:[A-Z]\w+(?:Error|Exception)|E(?:CONN|NO|ACCES|PERM|TIMEDOUT)[A-Z]*)$
        | (?:\w+(?:\.|::))+\w+(?:error|exception)(?::|$) | \w+(?:error|exception)\ [45]\d\d\b
        | (?-i:(?:[a-z]\w*(?:\.|::))*[A-Z]\w+
            (?:Refused|Denied|Disconnected|Exceeded|NotFound|Timeout|Failure|Failed|Fault))
            (?::\ (?!\d{1,2}$|true|false)|$)
        | (?-i:[a-z]\w*\.(?:\w+\.)*(?:[A-Z]+_[A-Z_]+|[A-Z]\w*\.(?:error|abort))):
        | [\w.-]+:\ (?:\w+\ )?(?:error|fatal): | rpc\ error: | _?\w+error\ of\ rpc
        | (?-i:(?:\d\d?\ |StatusCode\.)(?:[A-Z]+_[A-Z]+|UN[A-Z]{8,}|ABORTED|INTERNAL))(?::|$)
        | upstream\ connect\ error | error\ from\ server | sqlstate\W
        | (?:errno|winerror)\ -?\d
        | (?-i:E[A-Z]{4,12}):\ [a-z] | ora-\d{5}: | \d+\ validation\ errors?\ for
        | an?\ (?:\w+\ )?(?:error|exception)\ (?:has\ )?occurred | something\ went\ wrong
        | traceback\ \(most\ recent | fatal: | (?:command|request|operation)\ (?:failed|timed\ out)
        | (?:unable\ to|could\ not|couldn't|cannot)\ \w
        | (?:permission|access)\ denied
        | (?:http(?:/[\d.]+)?|status(?:\ code)?):?\ [45]\d\d\b
        | [45]\d\d:?\ (?:\{|<(?:!doctype|html|\?xml))(?![^\n]*\n\s*\d)  # Not numbered lines.
        | [45]\d\d:?\ (?:bad|unauthori[sz]ed|forbidden|not\ found|conflict|too\ many|internal
            |unprocessable|payment\ required|method\ not|precondition|locked|gone\b|unavailable
            |request\ (?:timeout|entity)|payload\ too|service|gateway|client\ error|server\ error)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# A first sentence that can only be about the call: an outage, a bad argument or a bug.
_CALL_TROUBLE = regex(
    r"""\b(?:timed\ out|timeout|too\ many\ requests|unauthori[sz]ed|forbidden|by\ zero
            |(?:service|server|api|database|store|temporarily)\ (?:\w+\ )?unavailable
            |(?:call|lookup|search|query|fetch|connection|authentication|validation)\ failed
            |(?:limit|quota|deadline|retries)\ exceeded|connection\ refused|reset\ by\ peer
            |bad\ (?:gateway|request)|internal\ server\ error|out\ of\ range
            |not\ (?:valid|provided|defined)|is\ (?:invalid|required))(?:$|:\ \D|\ after\ \d)
        | ^(?:invalid|missing\ required|unknown\ (?:tool|argument|parameter))\ [^:]*(?:$|:\ \D)
        | \b(?:must\ be\ one\ of|is\ not\ a\ valid|object\ (?:has\ no|is\ not)|unexpected\ keyword
            |required\ positional|no\ such\ (?:file|table|column)|command\ not\ found
            |(?:relation|column|table)\ \S+\ (?:does\ not|doesn't)\ exist
            |syntax\ error|cannot\ read\ propert)""",
    re.VERBOSE,
)
# A look-up may return these words as data, but a write that answers with them was not made.
_WRITE_TROUBLE = regex(
    r"""\b(?:not\ (?:found|allowed|permitted|eligible|available|authori[sz]ed|authenticated|enough
            |supported|possible|valid)
        |(?:does\ not|doesn't)\ exist|no\ such|cannot|can't|(?:could|was|were)\ not|unable|invalid
        |no\ longer\ (?:accept|availab|valid|exist)\w*|blocked(?=:)
        |insufficient|declined|rejected|denied|refused|failed|failure|expired|timed\ out|violates
        |no\ (?:se\ p|encontrad|se\ encontr)\w+|inválid[oa]|rechazad[oa]|denegad[oa]|insuficientes?
        |não\ (?:foi|encontrad[oa])|recusad[oa]|falh(?:ou|a)
        |nicht\ (?:gefunden|möglich)|fehlgeschlagen|abgelehnt|ungültig\w*
        |introuvable|impossible|échec|échoué|refusée?|invalide)\b
        |失败|失敗|无法|無法|不存在|不足|不能|不支持|不允许|无效|错误|拒绝|超时|过期
        |できません|見つかりません|正しくありません|無効です|エラー|拒否|期限切れ""",
    re.VERBOSE,
)
# An HTTP or SMTP status by its number or name. Before a plural or a unit, the number is a count.
_OBSTACLE = regex(
    r"""^(?:40[0-9]|41[0-5]|42[1-9]|45[0-2]|50[0-4]|55[0-4])\b:?\ (?:[45]\.\d\.\d+\ )?
        (?=[a-z])(?!(?:\w+\ )?\w{3,}s\b|[kmgt]i?b\b)
        (?!.*\b(?:written|sent|paid|added|saved|transferred|refunded|deleted|updated)\b)
        | ^(?:conflict|gone|unprocessable|precondition)\b(?!\ \w+ed\b)""",
    re.VERBOSE,
)
_CONFIRMATION = regex(
    r"^(?:ok|done|success\w*|queued|accepted|confirmed|completed)\b|(?<!un)successfully|(?<![不未])成功"
    r"|^\w+ (?:set|saved|stored|added|created|recorded)\b(?! (?:is|was|by)\b)"
)
_NEGATION = regex(r"\b(?:not|no|nothing|never|cannot|unable|failed|be|already)\b|n't|(?:^|ed )0\b")
_APOLOGY = regex(r"(?:sorry|unfortunately|oops)\W+", re.IGNORECASE)
_CODE = regex(r"[A-Za-z]+(?:[_-][A-Za-z]+)+|(?:[A-Z][a-z]+){2,}")
_XML_FAULT = regex(r"<(?:[\w-]+:)?fault[ >]|<error(?:response|s)?>\s*<\w", re.IGNORECASE)
_SUCCESS = regex(
    r"(?<!un)succe|\b(?:ok|done|passed)\b|\b(?:0|no|without) (?:\w+ )?(?:fail|invalid|reject)"
    r"|^(?:\w+ed|sent|wrote) (?:\d|the\b|\S*[./@])"
)
_SENTENCE_END = regex(r"[.!](?:\s|$)|\n")
_PAGE_TITLE = regex(r"<(?:title|h1)>\s*([^<]*)", re.IGNORECASE)
_OPENING_TAG = regex(r"<(?!\w*error)[\w-]+(?: [^<>]{0,200})?>\s*")


def is_error(text: str) -> bool:
    """Whether a text reports an error, whichever tool returned it."""
    if text.startswith("<") and _XML_FAULT.search(text, 0, 600):
        return True
    if text.startswith("<") and (title := _PAGE_TITLE.search(text, 0, 600)):
        text = title[1]
    elif tag := _OPENING_TAG.match(text):
        text = text[tag.end() :]
    return bool(_ERROR_OPENING.match(text) or _CALL_TROUBLE.search(_first_sentence(text)))


def refuses(text: str, request: str = "") -> bool:
    """Whether a text says in so many words that a call did not work."""
    sentence = _remark(text)
    trouble = _WRITE_TROUBLE.search(sentence) or _OBSTACLE.search(sentence)
    if not trouble or _SUCCESS.search(sentence):
        return False
    return not was_asked_for(trouble[0], request)


def names_trouble(sentence: str) -> bool:
    """Whether a sentence has a word for a failure, and not only a negation."""
    lowered = sentence.lower().replace("couldn't", "could not")
    return "error" in lowered or _WRITE_TROUBLE.search(lowered) is not None


def names_a_status(text: str) -> bool:
    """Whether the answer to a write opens with an error status of HTTP or SMTP."""
    remark = _remark(text)
    return _OBSTACLE.search(remark) is not None and not _SUCCESS.search(remark)


def confirms(text: str, tool: str) -> bool:
    """Whether the answer to a write opens by saying that it was made, whatever it then quotes."""
    opening = re.split(r"[:,;(\"]| but ", _remark(text), maxsplit=1)[0]
    if _NEGATION.search(opening):
        return False
    past = filter(english.is_past, opening.split())
    tells_the_deed = not actions.stems_of(tool).isdisjoint(map(english.stem, past))
    return tells_the_deed or _CONFIRMATION.search(opening) is not None


def spelled_out(text: str) -> str:
    """Return a text without its opening apology. A code such as `SOLD_OUT` is read as words."""
    if code := _CODE.fullmatch(re.split("[: ]", text, maxsplit=1)[0]):
        text = " ".join(tool_names.split_words(code[0])) + text[code.end() :]
    apology = _APOLOGY.match(text)
    return text[apology.end() :] if apology else text


def _remark(text: str) -> str:
    return _first_sentence(spelled_out(text))


def was_asked_for(outcome: str, request: str) -> bool:
    """Whether a call's name or arguments hold an outcome, as `reject_claim` holds "rejected"."""
    return re.sub(r"i?ed$", "", outcome) in request.lower()


def _first_sentence(text: str) -> str:
    """Return the opening of a short remark in lower case, or nothing for a document or data."""
    if len(text) > _MAX_PROSE_LENGTH or text.count("\n") > 1 or text.startswith(("[", "{", "#")):
        return ""
    return _SENTENCE_END.split(text, maxsplit=1)[0].lower()
