"""Turns a sentence into the n-grams that the reply model is trained on and scores.

The weights fit these n-grams only, so any change here needs `training/replies/train.py` run again.
"""

import math
import re
import unicodedata
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from agentotel.text.patterns import regex
from agentotel.text.replies.actions import Action

# For each language, the class of each known word or phrase, such as "cannot" or "pay.done".
# "-ed" gives the class of unknown words with that ending.
# A longer phrase's start and a longer ending's end are listed too, if only with an empty class.
WordClasses = dict[str, dict[str, str]]

# Chinese and Japanese have no spaces, so each of their characters is a token.
CJK = "\u3005\u3040-\u30ff\u3400-\u9fff"

# These prefixes keep the kinds of n-gram apart.
_PIECE = "#"
CLASS = "@"

_CODE_OR_ADDRESS = regex(r"`[^`]*`|https?://[!-~]+|(?<![a-z0-9.+-])[a-z0-9.+-]+@[a-z0-9.-]+")
_NUMBER = regex(r"\d+(?:[.,:]\d+)*")
_YEAR = regex(r"(?:1[6-9]|20)\d\d")
_TOKEN = regex(rf"[^\W{CJK}]+|[{CJK}?:,✅✔✓❌⚠]")
_PIECE_LENGTH = 4
_MIN_STEM_LENGTH = 3
_PAIR_DISTANCES = (1, 2, 3, 4)

# These name classes of `training/replies/words/`.
ACTING = frozenset([*Action, "general"])
_NEGATABLE = ACTING | {"other", "success", "pass", "fail", "trouble", "unavailable"}
_NEGATIONS = frozenset(["not", "no", "cannot", "without", "anymore"])
_NEGATION_ENDS = frozenset([",", ":", "because"])
_FILLER = "filler"
_UNKNOWN = "x"


class Words(NamedTuple):
    """A sentence's tokens, and the classes of its words and phrases, such as "pay.done"."""

    tokens: list[str]
    classes: list[str]


def parse(sentence: str, word_classes: WordClasses) -> Words:
    """Returns the sentence's words, classed by the language that knows most of them."""
    tokens = tokenize(sentence)
    distinct = set(tokens)
    table = max(word_classes.values(), key=lambda table: len(table.keys() & distinct))
    return Words(tokens, classify(tokens, table))


def tokenize(sentence: str) -> list[str]:
    """Returns the sentence's words in lower case, with stand-ins for numbers and addresses."""
    text = unicodedata.normalize("NFKC", sentence).casefold()
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("n't", " not")
    if "`" in text or "@" in text or "://" in text:
        text = _CODE_OR_ADDRESS.sub(" _ ", text)
    text = _NUMBER.sub(_number_stand_in, text)
    return _TOKEN.findall(text)


def _number_stand_in(number: re.Match[str]) -> str:
    """Keeps apart zero, which negates, and years, which mark what happened long ago."""
    if number[0] == "0":
        return "0"
    return "1999" if _YEAR.fullmatch(number[0]) else "9"


def ngrams_within(token: str) -> list[str]:
    """Returns a token and the runs of its letters, which are the same in every sentence."""
    if len(token) <= 2:
        return [token]
    word = f"<{token}>"
    starts = range(len(word) - _PIECE_LENGTH + 1)
    return [token, *(_PIECE + word[start : start + _PIECE_LENGTH] for start in starts)]


def ngrams_across(words: Words) -> list[str]:
    """Returns the pairs of tokens, and the n-grams of classes.

    All languages share the classes, so that each learns from the others' sentences.
    """
    outline, actions = _outline(words.classes)
    known = [name for name in outline if name != CLASS + _UNKNOWN]
    inner = known[1:]
    found = [
        *map(" ".join, pairwise(["^", *words.tokens, "$"])),
        *actions,
        *known,
        *map(" ".join, pairwise(outline)),
        *map(" ".join, zip(known, inner, known[2:], strict=False)),
    ]
    for distance in _PAIR_DISTANCES:
        found += map("..".join, zip(inner, inner[distance:], strict=False))
    return found


def ngram_value(words: Words) -> float:
    """Returns what one of a sentence's n-grams counts for, so that length is no evidence."""
    about_as_many_as_ngrams = 6 * (len(words.classes) + 1) + sum(map(len, words.tokens))
    return 1 / math.sqrt(about_as_many_as_ngrams)


def _outline(classes: list[str]) -> tuple[list[str], list[str]]:
    """Returns the classes with actions made alike and negated outcomes marked, and the actions."""
    outline = [CLASS + "^"]
    actions: list[str] = []
    negated = False
    previous = None
    for word_class in classes:
        if word_class in (_FILLER, previous):
            continue
        previous = word_class
        plain_name, negated_name, action_names = _names(word_class)
        outline.append(negated_name if negated else plain_name)
        actions += action_names
        if word_class in _NEGATIONS:
            negated = True
        elif word_class in _NEGATION_ENDS:
            negated = False
    outline.append(CLASS + "$")
    return outline, actions


@cache
def _names(word_class: str) -> tuple[str, str, tuple[str, ...]]:
    """Returns a class's name in an outline, its name after a negation, and those of its action."""
    meaning, _, form = word_class.partition(".")
    if meaning in ACTING:
        action_names = (CLASS + meaning, CLASS + word_class)
        return f"{CLASS}act.{form}", f"{CLASS}not/act.{form}", action_names
    if meaning in _NEGATABLE:
        return CLASS + word_class, f"{CLASS}not/{word_class}", ()
    return CLASS + word_class, CLASS + word_class, ()


def classify(tokens: list[str], table: dict[str, str]) -> list[str]:
    """Returns the class of the longest known phrase at each place in the sentence."""
    classes = []
    next_start = 0
    for start, token in enumerate(tokens):
        if start < next_start:
            continue
        word_class = table.get(token)
        if word_class is not None:
            phrase = token
            for end in range(start + 1, len(tokens)):
                phrase = f"{phrase} {tokens[end]}"
                if phrase not in table:
                    break
                if table[phrase]:
                    word_class = table[phrase]
                    next_start = end + 1
        classes.append(word_class or _guess_class(token, table))
    return classes


def _guess_class(token: str, table: dict[str, str]) -> str:
    if "_" in token:
        return "_"  # A name from code.
    if not token.isalpha():
        # Marks and stand-ins are their own classes, and an id such as "a9" counts as a number.
        return token if len(token) == 1 or token == "1999" else "9"
    word_class = _UNKNOWN
    for length in range(1, len(token) - _MIN_STEM_LENGTH + 1):
        ending = "-" + token[-length:]
        if ending not in table:
            break
        word_class = table[ending] or word_class
    return word_class
