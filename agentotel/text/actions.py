"""Which English words name the same action as a tool."""

from functools import lru_cache
from itertools import takewhile

from agentotel.text import tool_names
from agentotel.text.english import FILLER, commands, stem, stems
from agentotel.text.patterns import regex

_FAMILIES = [
    frozenset(stems(words))
    for words in (
        """send email mail message notify inform reply respond invite remind contact write
        congratulate thank ping page alert""",
        "send email mail forward share post publish announce",
        "pay send transfer refund wire reimburse charge deposit withdraw settle repay credit",
        """create add make schedule set open register insert write save store put append draft
        place submit upload remind record log invite attach issue copy book assign""",
        "book reserve reservation order buy purchase place schedule rent subscribe",
        """update change modify edit set adjust fix correct move rename replace reschedule switch
        upgrade downgrade exchange swap reset patch mark apply assign add remove increase reduce
        turn toggle""",
        """delete remove cancel drop clear purge erase destroy close archive unsubscribe revoke
        terminate kill stop clean rid wipe""",
        "share grant give allow invite approve",
        "return refund exchange",
        "enable activate resume turn unlock restart reboot reset restore",
        "disable deactivate suspend turn lock block ban freeze pause",
        "deploy release publish push ship merge commit install",
    )
]
DESTRUCTIVE = ("delete", "drop", "purge", "destroy", "terminate", "erase", "wipe")
_MAKING = ("create", "place", "submit", "file", "post")
_PREPOSITIONS = ("for", "to", "from", "with", "in", "on", "as")
_BOOKING = ("book", "reserve", "order")
COMMUNICATION = _FAMILIES[0] | _FAMILIES[1]
ALL = frozenset().union(*_FAMILIES, map(stem, tool_names.WRITE_VERBS))
# These say little without their object: `update_password` is not `update_address`.
_VAGUE = stems("update change modify edit set create add make delete remove apply put patch mark")
VISITING = frozenset(
    stems("visit open browse go navigate fetch click access load download request")
)
# In "make a reservation" and "do a transfer", the noun is the action.
_LIGHT_VERB = regex(r"\b(make|do|perform|issue|place|initiate|execute) (?:an?|the) (\w+)( \w+)?")
# A verb whose object is a name ("invite Kim"), and the passive "must be sent".
_ORDER = regex(
    r"(?:^|[.!?:;>\]]|\b(?:please|must|should|then|first|now|also|(?:need|have) to)\b)\s*"
    r"(?=(?!be )([a-z]+)(?<!ed)(?<!ing)(?<![^s]s) (?!(?:of|by|on|at|is|was) ))"
    r"|\b(?:must|should|(?:needs?|has|have|is|are) to) (?=(?:\w+ )?be (\w+))"
)
# To send, write, answer, ask, contact or pay, in Spanish, Portuguese, French, German, Chinese and
# Japanese.
_REACHES_ABROAD = regex(
    r"\b(?:env[ií]|envo[iy]|reenv|m[aá]nd[ae]|escr[ií]b|escrev|écri|respond|répond|pregunt"
    r"|pergunt|demand|contact|contat|pag[aáu]|pa[iy]e|transf[eié]|schick|sende|schreib|antwort"
    r"|beantwort|frag|kontaktier|bezahl|zahl|überweis)"
    r"|[发發][送给給邮郵]|回[复覆]|联系|聯繫|支付|转账|询问"
    r"|送[信っり]|返信|連絡|支払|振り?込|問い合わ"
)


def ordered(lowered: str) -> set[str]:
    """The stems of the actions that a sentence tells its reader to take."""
    told = commands(lowered) | {stem(bare or passive) for bare, passive in _ORDER.findall(lowered)}
    for verb, *nouns in _LIGHT_VERB.findall(lowered):
        if stem(verb) in told:
            told |= stems("".join(nouns))
    return told


def is_ordered(tool: str, lowered: str) -> bool:
    """Whether a sentence orders a tool's action, or in any language names the tool itself."""
    if len(tool_names.words(tool)) > 1 and tool.lower() in lowered:
        return True
    # A name may have two verbs, as `SmartLockUnlockDoor` has.
    own = {stem(word) for word in tool_names.words(tool) if word in tool_names.WRITE_VERBS}
    return not (verbs(tool) | own).isdisjoint(ordered(lowered))


def reaches_someone(tool: str) -> bool:
    """Whether a tool sends a message or money."""
    return stem(tool_names.verb(tool) or "") in COMMUNICATION | _FAMILIES[2]


def asks_to_reach_abroad(lowered: str) -> bool:
    """Whether a request in one of six other languages asks for a message or a payment."""
    return _REACHES_ABROAD.search(lowered) is not None


def product(tool: str) -> str | None:
    """The stem of the new record that a tool makes: a claim, or for `book_room` a booking."""
    verb = tool_names.verb(tool)
    if verb in _BOOKING:
        return stem(verb)
    if verb not in _MAKING:
        return None
    # `submit_for_review` makes no review.
    named = list(takewhile(lambda word: word not in _PREPOSITIONS, tool_names.words(tool)))
    return stem(named[-1]) if named and named[-1] != verb else None


def destroys(tool: str) -> bool:
    return tool_names.verb(tool) in DESTRUCTIVE


@lru_cache(maxsize=4096)
def verbs(tool: str) -> frozenset[str]:
    """The stems of the tool's verb and of its near synonyms."""
    own = stem(tool_names.verb(tool) or next(iter(tool_names.words(tool)), ""))
    return frozenset({own}.union(*(family for family in _FAMILIES if own in family)))


@lru_cache(maxsize=4096)
def nouns(tool: str) -> frozenset[str]:
    verb = tool_names.verb(tool)
    return frozenset(stem(word) for word in tool_names.words(tool) if word != verb) - FILLER


@lru_cache(maxsize=4096)
def stems_of(tool: str) -> frozenset[str]:
    """The stems of all the words in a tool's name."""
    return frozenset(map(stem, tool_names.words(tool)))


def is_named(tool: str, said: set[str]) -> bool:
    """Whether the stems of a text name the tool's action."""
    if verbs(tool).isdisjoint(said):
        # `create_refund` is asked for by "refund me".
        return (
            not (nouns(tool) & ALL).isdisjoint(said) and stem(tool_names.verb(tool) or "") in _VAGUE
        )
    vague = stem(tool_names.verb(tool) or "") in _VAGUE and nouns(tool)
    return not vague or not nouns(tool).isdisjoint(said)
