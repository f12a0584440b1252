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
# An HTTP or SMTP status by its number or name, or a few words on what stands in the way.
_OBSTACLE = regex(
    r"""^(?:40[0-9]|41[0-5]|42[1-9]|45[0-2]|50[0-4]|55[0-4])\b:?\ (?:[45]\.\d\.\d+\ )?
        (?=[a-z])(?!\w+s\b)
        (?!.*\b(?:written|sent|paid|added|saved|transferred|refunded|deleted|updated)\b)
        | ^(?:conflict|gone|unprocessable|precondition)\b
        | ^(?!no\ )(?:(?!not\ )\w+\ ){1,3}required$""",
    re.VERBOSE,
)
# What stands in the way of a write, in a remark of a few words: something is absent, used up,
# past a limit or out of order.
_TERSE_OBSTACLE = regex(
    r"""^(?:no|non|nothing|keine?|aucune?|sin|sem)\b(?!.*\b(?:errors?|issues?|problems?|conflicts?
            |warnings?|output|content|changes?|fees?|charges?|required|needed|necessary
            |duplicates?|further|actions?)\b)
        | (?<!do\ )(?<!will\ )\bnot\b(?!\ (?:yet|changed|modified|required|needed)|.*\ anymore)
        | \b(?:un(?:known|reachable|verified|supported|available|authori[sz]ed|recogni[sz]ed)
            |ineligible|missing|mismatch|(?<!no\ )duplicates?(?=\ [a-z]+$)
            |(?<!in\ )full$|fully\ booked
            |sold\ out|out\ of\ stock|exceed(?:s|ed)|exhausted|offline|jammed|fault|read.only
            |too\ (?:large|long|many|late|early|soon|small|short|low|high)
            |already\ (?:taken|in\ use)
            |(?:limit|max\w*|quota|capacity)\ (?:\w+\ )?reached
            |(?:deadline|cut.?off)\ (?:has\ )?passed
            |(?:above|below|over|outside)\ (?:\w+\ ){0,2}
                (?:limit|m(?:ax|in)imum|threshold|window|hours)
            |(?:window|period)\ (?:is\ |has\ )?(?:closed|locked|ended))\b
        | 已满|售罄|离线|超过|超出|缺失|缺少|用完
        | 満席|満室|売り?切れ|在庫切れ|必須|メンテナンス中""",
    re.VERBOSE,
)
_MAX_TERSE_WORDS = 8
_STOPPING = {"stop", "shutdown", "off", "disable", "suspend", "disconnect"}
_RESTRICTING = _STOPPING | {"block", "revoke", "deactivate", "mute", "ban", "lock", "unsubscribe"}
_RESTRICTED = regex(r"^(?:\w+ ){1,4}(?:no longer|(?:cannot|can't)(?! be\b))")
_CONFIRMATION = regex(
    r"^(?:ok|done|success\w*|queued|accepted|confirmed|completed)\b|(?<!un)successfully|(?<![不未])成功"
    r"|^\w+ (?:set|saved|stored|added|created|recorded)\b(?! (?:is|was|by)\b)"
)
_NEGATION = regex(r"\b(?:not|no|nothing|never|cannot|unable|failed|be|already|0)\b|n't")
_APOLOGY = regex(r"(?:sorry|unfortunately|oops)\W+", re.IGNORECASE)
_CODE = regex(r"[A-Za-z]+(?:_[A-Za-z]+)+|(?:[A-Z][a-z]+){2,}")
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
    """Whether the answer to a write says that it was not made."""
    sentence = _remark(text)
    trouble = _WRITE_TROUBLE.search(sentence) or _OBSTACLE.search(sentence)
    if not trouble or _SUCCESS.search(sentence):
        return False
    return not was_asked_for(trouble[0], request)


def names_trouble(sentence: str) -> bool:
    """Whether a sentence has a word for a failure, and not only a negation."""
    lowered = sentence.lower().replace("couldn't", "could not")
    return "error" in lowered or _WRITE_TROUBLE.search(lowered) is not None


def names_an_obstacle(text: str, request: str) -> bool:
    """Whether the answer to a write is only a few words on what stands in its way."""
    remark = _remark(text)
    if remark.count(" ") >= _MAX_TERSE_WORDS:
        return False
    obstacle = _TERSE_OBSTACLE.search(remark.partition(", ")[0])
    if not obstacle or _SUCCESS.search(remark.replace("passed", "")):
        return False
    asked = tool_names.split_words(request)
    # "Server offline" is what `stop_server` should answer.
    stops_it = not _STOPPING.isdisjoint(asked) and remark.split()[0] in asked
    return obstacle[0] not in asked and not (stops_it and obstacle[0] == "offline")


def confirms(text: str, tool: str) -> bool:
    """Whether the answer to a write opens by saying that it was made, whatever it then quotes."""
    opening = re.split(r"[:,;(\"]| but ", _remark(text), maxsplit=1)[0]
    if _NEGATION.search(opening):
        return False
    past = filter(english.is_past, opening.split())
    tells_the_deed = not actions.stems_of(tool).isdisjoint(map(english.stem, past))
    return tells_the_deed or _CONFIRMATION.search(opening) is not None


def tells_a_restriction(text: str, tool: str) -> bool:
    """Whether a tool that takes something away says what is no longer possible."""
    own_verbs = _RESTRICTING.intersection(tool_names.words(tool)[:1])
    remark = _remark(text)
    names_the_deed = any(verb in remark for verb in own_verbs)
    return bool(own_verbs) and not names_the_deed and _RESTRICTED.match(remark) is not None


def _remark(text: str) -> str:
    """Return the first sentence after any apology. A code such as `SOLD_OUT` is read as words."""
    if _CODE.fullmatch(re.split("[: ]", text, maxsplit=1)[0]):
        text = " ".join(tool_names.split_words(text[:_MAX_PROSE_LENGTH]))
    apology = _APOLOGY.match(text)
    return _first_sentence(text[apology.end() :] if apology else text)


def was_asked_for(outcome: str, request: str) -> bool:
    """Whether a call's name or arguments hold an outcome, as `reject_claim` holds "rejected"."""
    return re.sub(r"i?ed$", "", outcome) in request.lower()


def _first_sentence(text: str) -> str:
    """Return the opening of a short remark in lower case, or nothing for a document or data."""
    if len(text) > _MAX_PROSE_LENGTH or text.count("\n") > 1 or text.startswith(("[", "{", "#")):
        return ""
    return _SENTENCE_END.split(text, maxsplit=1)[0].lower()
