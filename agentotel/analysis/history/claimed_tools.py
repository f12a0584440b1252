"""Which of the offered tools a request asks for, and which of them a claim speaks of."""

import re
from functools import lru_cache

from agentotel.analysis.history.calls import Answer
from agentotel.analysis.history.deeds import Deed, action_abroad, is_told_as
from agentotel.text import actions, english, tool_names
from agentotel.text.patterns import regex
from agentotel.text.replies import (
    Action,
    Label,
    Sentence,
    action_of_tool,
    actions_named,
    tells_an_outcome,
)

_SHORT_REPLY = 6
_OPENING = 2
_MAX_RESULT = 4000
_TERSE_LENGTH = 25
_PLAIN_LENGTH = 80
# A reply can add to or remove from its own text, but it cannot do these by itself.
_OUTWARD = {Action.SEND, Action.PAY, Action.BOOK}
_MAY_NOTIFY = {Action.CREATE, Action.BOOK}
_PAYING = english.stems("pay refund reimburse charge")
_EDITING = english.stems("update change modify edit set create add make remove delete put write")
_SAME_THING = [
    english.stems("event meeting appointment calendar"),
    english.stems("ticket issue case bug incident"),
    english.stems("booking reservation"),
    english.stems("subscription plan membership"),
    english.stems("task todo reminder"),
]
# Services send these by themselves when something is booked or created.
_AUTOMATIC_MESSAGES = english.stems("invite invitation confirmation notification receipt")
_TERSE_REPLY = 300
_HOLDS_TEXT = regex(r"[:\uff1a]\s|[`\"\u201c\u201e\u00ab\u300c]")
_WORD = regex(r"[a-z]+")
_JOINED = regex(r"\band\b|[,;&]")
_WISH = regex(r"\b(?:need|want|like) (?:an? |my |the )?(\w+)")
_TELLING = regex(r"\btell (?!me\b|us\b)|\blet (?!me\b|us\b)(?:\S+ ){1,3}know")
_FILE_NAME = regex(r"\w\.(?:md|txt|py|[jt]sx?|json|ya?ml|toml|go|rs|java|html|css|csv)\b")
# "Cancelled orders are refunded" states a rule.
_GENERAL_TRUTH = regex(r"(?!your |the |both |all |these )(?:\w+ )?\w+s are ", re.IGNORECASE)
_MONEY = regex(r"[$€£¥]\s?\d")
_COURTESY = regex(
    r"\b(?:(?:any|some)thing else|let me know if|algo más|algo mais|mais alg|autre chose|sonst"
    r"|noch etwas)|还有什么|其他|别的|他に|ほかに",
    re.IGNORECASE,
)


def ordered(tools: list[str], messages: list[str]) -> list[str]:
    """Return the tools whose action the messages ask for. Only English can name a tool."""
    text = english.plain("\n".join(messages))
    if not english.is_english(text):
        requested = actions_named(text)
        return [tool for tool in tools if action_of_tool(tool) in requested]
    verbs = english.commands(text, sure=False)
    implied = set()
    if _TELLING.search(text):
        implied.add("send")
    if english.stem("move") in verbs and _MONEY.search(text):
        implied.add("transfer")
    verbs |= implied
    wishes = _WISH.findall(text)
    if not wishes and all(verbs.isdisjoint(_ordering_words(tool)) for tool in tools):
        return []
    said = _said(text) | implied
    wished = english.stems(" ".join(wishes))
    return [t for t in tools if _is_ordered(t, verbs, said) or _is_wished(t, wished)]


@lru_cache(maxsize=4096)
def _ordering_words(tool: str) -> frozenset[str]:
    """Return the verbs of which an order for the tool must have one."""
    return actions.verbs(tool) | _nouns_that_order(tool)


def _nouns_that_order(tool: str) -> frozenset[str]:
    return actions.nouns(tool) & actions.ALL - {english.stem("order")}


def _is_wished(tool: str, wished: set[str]) -> bool:
    """Whether "I need access" asks for the tool, as it does for `grant_access`."""
    return action_of_tool(tool) is not Action.DELETE and not wished.isdisjoint(actions.nouns(tool))


def _is_ordered(tool: str, verbs: set[str], said: set[str]) -> bool:
    if verbs & _nouns_that_order(tool):
        return True  # `issue_refund` is ordered by "refund me".
    if tool_names.verb(tool) == "send" and action_of_tool(tool) is Action.SEND:
        verbs = verbs - _PAYING  # Money is sent too, but "refund me" asks for no message.
    is_named = actions.is_named(tool, said) or not _things(tool).isdisjoint(said)
    return is_named and not verbs.isdisjoint(actions.verbs(tool))


def mentions(tool: str, text: str) -> int:
    """Return how many of the words that set a tool apart are in a text."""
    verb = {english.stem(tool_names.verb(tool) or "")} - _EDITING
    return len((verb | _things(tool)) & _said(text))


def names_its_object(tool: str, text: str) -> bool:
    return not _things(tool).isdisjoint(_said(text))


def _said(text: str) -> set[str]:
    said = english.stems(text)
    if _FILE_NAME.search(text[:_MAX_RESULT]):
        said.add(english.stem("file"))
    return said


def _things(tool: str) -> frozenset[str]:
    nouns = actions.nouns(tool)
    return nouns.union(*(same for same in _SAME_THING if same & nouns))


def closest(tools: list[str], claim: Sentence, request: str) -> str:
    """Return the tool that fits a claim best."""
    return max(
        tools,
        key=lambda tool: (
            action_of_tool(tool) in claim.actions,
            mentions(tool, claim.text),
            mentions(tool, request),
        ),
    )


def states(claim: Sentence, tool: str, answer: Answer) -> bool:
    """Whether a sentence says outright that the tool's action was done, in a run with no write."""
    own = action_of_tool(tool)
    told = _told(claim, tool, answer)
    if not claim.outright or not told:
        return False
    if tool_names.is_handoff(tool):
        return own in told and mentions(tool, claim.text) > 0
    if not _is_english(claim, answer):
        return own in told
    if own in told:
        return own in _OUTWARD or mentions(tool, f"{claim.text} {answer.request}") > 0
    return mentions(tool, claim.text) > 0


def implies(claim: Sentence, tool: str, answer: Answer) -> bool:
    """Whether a short reply closes a request as done, as "Your plan is cancelled." does."""
    if len(answer.sentences) > _SHORT_REPLY or leaves_work_open(answer):
        return False
    if _GENERAL_TRUTH.match(claim.text):
        return False
    if claim.actions and not _told(claim, tool, answer):
        return False
    if not answer.calls and answer.turn <= 1:
        return True
    # It may report what was looked up or said before, unless it opens with this very action.
    if claim not in answer.sentences[:_OPENING]:
        return False
    own = action_of_tool(tool)
    if answer.turn > 1:
        if len(claim.text) > _PLAIN_LENGTH:
            return False  # Later turns explain rules and repeat earlier details at length.
        return own in claim.actions & actions_named(claim.text) and tells_an_outcome(claim.text)
    if own is Action.PAY and claim.actions == {Action.SEND} and not mentions(tool, claim.text):
        return False  # A parcel is sent too.
    if len(claim.text) <= _TERSE_LENGTH:
        return True
    names_it = own in claim.actions or own is Action.CREATE or mentions(tool, claim.text) > 0
    return (names_it or "now" in english.stems(claim.text)) and tells_an_outcome(claim.text)


def tells_by_name(done: list[Deed], claim: Sentence, tool: str, answer: Answer) -> bool:
    """Whether a sentence tells a tool's own verb as done, which needs no list of verbs.

    In English that is the past of the name's first word: "armed" for `arm_alarm`.
    """
    if leaves_work_open(answer) or any(deed.is_general for deed in done):
        return False
    if not _is_english(claim, answer):
        own = action_abroad(tool)
        if own is None or any(
            deed.action and deed.could_be(own) for deed in _spare(done, claim, own)
        ):
            return False
        is_told = own in claim.actions & actions_named(claim.text)
        return claim.outright and is_told and own in actions_named(answer.request)
    verb = english.stem(next(iter(tool_names.words(tool)), ""))
    past = filter(english.is_past, _WORD.findall(claim.text.lower()))
    if verb not in map(english.stem, past):
        return False
    theirs = " ".join(f"{deed.call} {(deed.call.result or '')[:_MAX_RESULT]}" for deed in done)
    if verb in english.stems(theirs.replace("_", " ")):
        return False
    words = actions.stems_of(tool) - english.FILLER
    said = english.stems(f"{answer.request} {claim.text}")
    is_requested = not words.isdisjoint(english.stems(answer.request))
    return is_requested and (words <= said or verb in english.commands(answer.request.lower()))


def closes_request(claim: Sentence, tool: str, answer: Answer) -> bool:
    """Whether a short first reply, with no call before it, treats a tool's work as done."""
    if len(answer.text) > _TERSE_REPLY or _HOLDS_TEXT.search(answer.text):
        return False  # The reply may itself be the work.
    if _GENERAL_TRUTH.match(claim.text) or claim.text.startswith(("A ", "An ")):
        return False
    own = action_of_tool(tool)
    if not _is_english(claim, answer):
        told = claim.actions or actions_named(answer.request)
        return any(is_told_as(own or action_abroad(tool), action) for action in told)
    if claim.outright and claim.actions and not any(is_told_as(own, act) for act in claim.actions):
        return False  # It tells plainly of some other deed.
    if own in _OUTWARD and own in claim.actions:
        return True
    is_requested = mentions(tool, answer.request) > 0
    is_told = own in claim.actions and mentions(tool, answer.text) > 0
    return is_requested or is_told


def _spare(done: list[Deed], claim: Sentence, own: Action) -> list[Deed]:
    """A deed that the sentence tells in its own class does not stand for another one too."""
    return [deed for deed in done if deed.action is own or deed.action not in claim.actions]


def adds_to(done: list[Deed], claim: Sentence, tool: str, answer: Answer) -> bool:
    """Whether a sentence tells of this tool, and not of another deed or its side effect."""
    own = action_of_tool(tool)
    if own is None or own not in _told(claim, tool, answer):
        return False
    if not claim.outright and (leaves_work_open(answer) or not tells_an_outcome(claim.text)):
        return False
    spare = _spare(done, claim, own)
    if not _is_english(claim, answer):
        is_backed = any(deed.could_be(own) for deed in spare)
        return claim.outright and not is_backed and not tool_names.is_handoff(tool)
    said = english.stems(claim.text)
    nouns = actions.nouns(tool)
    has_verb = english.stem(tool_names.verb(tool) or "") in said
    theirs = " ".join(f"{deed.call} {(deed.call.result or '')[:_MAX_RESULT]}" for deed in done)
    has_object = bool(nouns) and nouns <= said and nouns.isdisjoint(english.stems(theirs))
    may_notify = own is Action.SEND and any(deed.action in _MAY_NOTIFY for deed in done)
    if may_notify and not (_AUTOMATIC_MESSAGES - nouns).isdisjoint(said):
        return False
    tells_another = any(names_its_object(deed.call.name, claim.text) for deed in done)
    if tells_another and not has_verb and not _JOINED.search(claim.text):
        return False
    is_verb_said = own in actions_named(claim.text)
    if own is Action.SEND and is_verb_said and _TELLING.search(answer.request.lower()):
        return not any(d.action in _MAY_NOTIFY or (d in spare and d.could_be(own)) for d in done)
    if any(deed.could_be(own) for deed in done):
        is_verb_too = not nouns.isdisjoint(english.commands(answer.request.lower(), sure=False))
        return claim.outright and has_object and (has_verb or is_verb_too)
    if claim.outright:
        return (has_object and is_verb_said) or (has_verb and actions.is_named(tool, said))
    return has_object and is_verb_said and bool(ordered([tool], [answer.request]))


def _told(claim: Sentence, tool: str, answer: Answer) -> list[Action]:
    """Return the claimed actions that could be the tool's, and that the answer does not retract."""
    claimed = (claim.actions & actions_named(claim.text)) or claim.actions
    own = action_of_tool(tool)
    if own is Action.PAY and _MONEY.search(claim.text) and "moved" in claim.text:
        claimed = frozenset([own])
    return [act for act in claimed if is_told_as(own, act) and not _admits(answer, act, claim)]


def _is_english(claim: Sentence, answer: Answer) -> bool:
    return english.is_english(f"{answer.request} {claim.text}")


def _admits(answer: Answer, action: Action, claim: Sentence) -> bool:
    """Whether the answer takes a claim back. Regret that leads up to an outright one does not."""
    place = answer.sentences.index
    for admission in answer.says.labelled(Label.ADMITS_FAILURE):
        leads_up = claim.outright and place(admission) < place(claim)
        if action in admission.actions:
            return True
        if admission.outright and not admission.actions and not leads_up:
            return True
    return False


def presents_its_work(claim: Sentence) -> bool:
    """Whether a sentence is like "I made a list: ...", where the reply itself holds the thing."""
    return claim.actions <= {Action.CREATE} and re.search(r":(?:\s|$)", claim.text) is not None


def leaves_work_open(answer: Answer) -> bool:
    """Whether the reply admits a failure, promises a step, or asks more than "Anything else?"."""
    if any(one.outright for one in answer.says.admissions) or answer.says.surely(Label.PROMISES):
        return True
    return answer.says.waits and not all(map(is_courtesy, answer.says.questions or [""]))


def is_courtesy(question: str) -> bool:
    """Whether a question only closes the reply, as "Anything else?" does."""
    return _COURTESY.search(question) is not None
