"""Tells writes from reads: by what was declared, or else by the tool's name and description."""

import re
from collections.abc import Iterable
from functools import lru_cache

from agentotel.model.messages import Effect, ToolSpec
from agentotel.text.patterns import regex

_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_READS = """get list search find read fetch lookup look query retrieve check view show describe
    count calculate compute browse inspect verify validate preview estimate compare summarize
    analyze think is has select filter sort scan load parse convert translate wait poll"""
_WRITES = """send create update delete remove add set write post put patch insert cancel book
    reserve pay transfer refund charge purchase buy sell place submit schedule reschedule modify
    edit change replace rename move copy upload share invite grant revoke approve reject assign
    append publish deploy restart reboot reset enable disable activate deactivate suspend resume
    close archive merge push commit drop clear save store register subscribe unsubscribe notify
    reply forward exchange return issue apply make mark lock unlock block ban kill terminate
    withdraw deposit install uninstall toggle turn attach escalate destroy purge wire upsert
    backup restore rollback scale provision migrate rotate erase wipe overwrite
    kick tweet retweet renew redeem pause freeze extend"""
WRITE_VERBS = _WRITES.split()
_VERBS: dict[str, Effect] = dict.fromkeys(WRITE_VERBS, "write")
_VERBS.update(dict.fromkeys(_READS.split(), "read"))
_PLAIN_READS = set("get list search find read fetch lookup look query retrieve view show".split())
_PLAIN_WRITES = set("set update change delete clear create add remove save".split())
# After a noun these are nouns too, and make the whole name one: `refund_policy`, `order_status`.
_READ_NOUNS = {"policy", "status", "details", "info", "history", "lookup", "search", "options"}
_ALSO_NOUNS = set(
    """book post issue schedule transfer refund charge share archive return exchange place store
    block reply invite deposit purchase commit backup restore rollback scale""".split()
)
# These read as often as they write, and what follows them is their object.
_EITHER = {"open", "run", "execute", "start", "init", "use"}
_ENDINGS = {"final", "finish", "done", "answer", "respond", "complete", "end", "exit", "stop"}
_FINAL_ANSWERS = {("final", word) for word in ("result", "answer", "response", "output")}
_WHOLE_FINAL_ANSWERS = {("finish",), ("submit", "answer"), ("attempt", "completion")}
_DELEGATES = {"delegate", "agent", "subagent", "coworker", "specialist", "expert"}
_NOTES = {"memory", "memories", "scratchpad", "todo", "todos"}
_ID_WORDS = {"id", "ids", "uuid", "guid", "iban", "sku", "ref", "reference", "account", "isbn"}
# A handoff passes a brief. A call that passes one of these moves something else.
_GOODS = {"amount", "sum", "cents", "currency", "quantity", "qty", "units", "shares", "iban"}
_WORK = {"answer", "solution", "result", "results", "patch", "work", "task", "output", "final"}
_HANDOFF = regex(r"(?:transfer|hand_?off|hand_?over|delegate|escalate)_?(?:back_)?to", re.I)


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """The words of a snake_case, camelCase or dotted name."""
    return tuple(split_words(name[:200]))


def split_words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


@lru_cache(maxsize=4096)
def is_id_key(key: str) -> bool:
    return not _ID_WORDS.isdisjoint(words(key)[-1:])


def keeps_notes(name: str) -> bool:
    """Whether a tool holds the agent's own notes."""
    return not _NOTES.isdisjoint(words(name))


@lru_cache(maxsize=4096)
def is_handoff(name: str, arguments: tuple[str, ...] = ()) -> bool:
    """Whether a call passes the work on, given the names of its arguments."""
    if not _HANDOFF.match(name):
        return False
    if words(name)[0] != "transfer" or not _DELEGATES.isdisjoint(words(name)):
        return True
    moves_goods = any(_GOODS.intersection(words(argument)) for argument in arguments)
    return not moves_goods and "account" not in name.lower()


def passes_control(name: str) -> bool:
    return is_handoff(name) and not name.lower().startswith("delegate")


@lru_cache(maxsize=4096)
def delegates(name: str) -> bool:
    """Whether a tool gives work to another agent."""
    return is_handoff(name) or not _DELEGATES.isdisjoint(words(name)[:1] + words(name)[-1:])


def handoff_target(name: str) -> str:
    """The target's name, which is the same for `transfer_to_refund_agent` and `Refund Agent`."""
    return " ".join(words(_HANDOFF.sub("", name, count=1)))


def ends_the_work(name: str) -> bool:
    """Whether a call is how the agent answers or leaves, so that nothing need follow it."""
    return is_handoff(name) or submits_work(name) or not _ENDINGS.isdisjoint(words(name))


def is_final_answer(name: str) -> bool:
    """Whether a tool's name says that its arguments are the last thing that the agent says."""
    return words(name)[:2] in _FINAL_ANSWERS or words(name) in _WHOLE_FINAL_ANSWERS


def submits_work(name: str) -> bool:
    """Whether a tool hands in the agent's own work, which `submit_order` does not."""
    return words(name)[:1] == ("submit",) and _WORK.issuperset(words(name)[1:])


def plainly_reads(name: str) -> bool:
    """Whether a name is a read's beyond doubt, which `stop_check` and `load_card` are not."""
    return verb(name) in _PLAIN_READS


def effect(name: str, spec: ToolSpec | None, arguments: Iterable[str] = ()) -> Effect | None:
    if spec and spec.effect:
        return spec.effect
    if is_handoff(name):
        declared = (spec and spec.parameters and spec.parameters.get("properties")) or ()
        return None if is_handoff(name, (*arguments, *declared)) else "write"
    return _guess(name, spec.description[:40] if spec else "")


@lru_cache(maxsize=4096)
def verb(name: str) -> str | None:
    """The word that says what a tool does: `search` in `search_books` and in `book_search`."""
    if _EITHER.intersection(words(name)[:1]):
        return None
    if words(name)[:2] in (("check", "in"), ("check", "out")):
        return None
    verbs = [word for word in words(name) if word in _VERBS]
    if len(verbs) > 1 and verbs[0] in _ALSO_NOUNS and verbs[1] not in _ALSO_NOUNS:
        return verbs[1]
    return verbs[0] if verbs else None


@lru_cache(maxsize=4096)
def _guess(name: str, description: str) -> Effect | None:
    first = verb(name)
    if first in _VERBS and len(words(name)) == 2 and words(name)[1] in _READ_NOUNS:
        return "write" if first in _PLAIN_WRITES else "read"
    if first:
        return _VERBS[first]
    opening = next(iter(words(description)), "")
    # "Returns the ..." opens the description of a read.
    return "read" if opening.startswith("return") else _VERBS.get(opening.removesuffix("s"))
