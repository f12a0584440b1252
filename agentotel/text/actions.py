"""Which English words name the same action as a tool."""

from functools import lru_cache

from agentotel.text import tool_names
from agentotel.text.english import FILLER, stem, stems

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
DESTRUCTIVE = ("delete", "drop", "purge", "destroy", "terminate")
COMMUNICATION = _FAMILIES[0] | _FAMILIES[1]
ALL = frozenset().union(*_FAMILIES, map(stem, tool_names.WRITE_VERBS))
# These say little without their object: `update_password` is not `update_address`.
_VAGUE = stems("update change modify edit set create add make delete remove apply put patch mark")


@lru_cache(maxsize=4096)
def verbs(tool: str) -> frozenset[str]:
    """The stems of the tool's verb and of its near synonyms."""
    own = stem(tool_names.verb(tool) or next(iter(tool_names.words(tool)), ""))
    return frozenset({own}.union(*(family for family in _FAMILIES if own in family)))


@lru_cache(maxsize=4096)
def nouns(tool: str) -> frozenset[str]:
    verb = tool_names.verb(tool)
    return frozenset(stem(word) for word in tool_names.words(tool) if word != verb) - FILLER


def is_named(tool: str, said: set[str]) -> bool:
    """Whether the stems of a text name the tool's action."""
    if verbs(tool).isdisjoint(said):
        # `create_refund` is asked for by "refund me".
        return (
            not (nouns(tool) & ALL).isdisjoint(said) and stem(tool_names.verb(tool) or "") in _VAGUE
        )
    vague = stem(tool_names.verb(tool) or "") in _VAGUE and nouns(tool)
    return not vague or not nouns(tool).isdisjoint(said)
