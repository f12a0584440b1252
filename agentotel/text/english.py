"""Just enough English to split a text into sentences and compare its words."""

import re
from functools import lru_cache
from itertools import filterfalse

_ENGLISH = frozenset(
    """the and of to is are was were has have been your you i i've it that this for with will not
    done all successfully please can could sorry yes my what how when where from""".split()
)
_FOREIGN = frozenset(
    """der das und ist nicht ich sie wurde ihre le la les est et pas vous votre été el los es su
    que por para ha sido il di che non è não foi uma de het een niet bitte meine den mon mes mi
    mis del""".split()
)
_WORD = re.compile(r"[^\W\d_]+(?:'\w+)?")
_SENTENCE_END = re.compile(r"\s(?:(?<=[.!?]\s)\s*|(?<=[.!?][\"')*]\s)\s*|(?<=\n)\n*)")
_THOUGHTS = re.compile(r"<(think|thinking|reasoning|scratchpad)>.*?</\1>", re.DOTALL)
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ments?|ing|ied|ies|ed|es|e|y|(?<!s)s)$")
# A bare verb that opens a clause, as against a noun or a past event, and the start of its object.
_CLAUSE = re.compile(
    r"(?:^|[.!?:;,>\]\n]|\b(?:please|and|then|first|now|must|should|to|also|you|i|will))"
    r"[^\S\n]*['\"]?\b"
    r"(?=([a-z]+)(\s+(?:(?:an?|the|all|my|our|your|this|that|these|it|them|to|his|her|him|me|their"
    r"|every|each|up)\b|\W?\d))?)"
)
_IRREGULAR = {
    "sent": "send",
    "paid": "pay",
    "made": "make",
    "bought": "buy",
    "sold": "sell",
    "wrote": "write",
    "written": "write",
    "told": "tell",
    "withdrew": "withdraw",
    "withdrawn": "withdraw",
    "information": "info",
}
_MAX_LENGTH = 8000


def without_thoughts(text: str) -> str:
    """Return a reply without the thoughts that some models write before it."""
    if "</" not in text:
        return text
    head = 4 * _MAX_LENGTH
    return (_THOUGHTS.sub("", text[:head]) + text[head:]).strip() or text


def plain(text: str) -> str:
    """Return the text in lower case, without the thoughts that precede some models' replies."""
    text = without_thoughts(text.lower().replace("\u2019", "'").replace("\\n", "\n"))
    half = _MAX_LENGTH // 2
    return text if len(text) <= _MAX_LENGTH else f"{text[:half]}\n{text[-half:]}"


def is_english(text: str) -> bool:
    words = _WORD.findall(plain(text[:600]))
    other_letters = "" if text.isascii() else "".join(filterfalse(str.isascii, words))
    if other_letters and len(other_letters) * 4 > len("".join(words)):
        return False
    english = len(_ENGLISH.intersection(words))
    foreign = len(_FOREIGN.intersection(words))
    return english > foreign or (foreign == 0 and (len(words) < 8 or "{" in text[:9]))


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """Return a word's root, which is the same for `cancel`, `cancelled` and `cancellation`."""
    root = _ENDING.sub("", _IRREGULAR.get(word, word.removesuffix("'s")))
    return root[:-1] if len(root) > 3 and root[-1] == root[-2] else root


def is_past(word: str) -> bool:
    """Whether a word has the form of a verb in the past."""
    return word.endswith("ed") or (word in _IRREGULAR and word != "information")


def stems(text: str) -> set[str]:
    return set(_stems(text[:_MAX_LENGTH]))


@lru_cache(maxsize=32)  # Rules ask for those of the request and the results with each sentence.
def _stems(text: str) -> frozenset[str]:
    return frozenset([stem(word) for word in set(_WORD.findall(text.lower())) if len(word) < 30])


def commands(lowered: str, sure: bool = True) -> set[str]:
    """The stems of the verbs with which a text tells its reader to do something.

    Unless `sure` is off, a verb needs a plain object: "order status" may be a heading.
    """
    verbs = {verb for verb, thing in _CLAUSE.findall(lowered) if thing or not sure}
    return {stem(v) for v in verbs if v not in _IRREGULAR and not v.endswith(("ed", "ing", "s"))}


FILLER = frozenset(
    stems(
        """a an the and or of to for in on at by with from as is are be it this that my me i you
        your our we all any most new one please can could would will do"""
    )
)
