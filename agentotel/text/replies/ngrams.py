"""Turns a sentence into the n-grams that the reply model is trained on and scores.

The weights fit these n-grams only, so any change here needs `training/replies/train.py` run again.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise

from agentotel.text.replies.actions import Action

# For each language, the class of each known word or phrase, such as "cannot" or "pay.done".
# "-ed" gives the class of unknown words with that ending.
# The start of a longer phrase is listed too, with an empty class if it has none of its own.
WordClasses = dict[str, dict[str, str]]

# Chinese and Japanese have no spaces, so each of their characters is a token.
CJK = "\u3005\u3040-\u30ff\u3400-\u9fff"

# These prefixes keep the kinds of n-gram apart.
_PIECE = "#"
CLASS = "@"

_CODE_OR_ADDRESS = re.compile(r"`[^`]*`|https?://[!-~]+|(?<![a-z0-9.+-])[a-z0-9.+-]+@[a-z0-9.-]+")
_NUMBER = re.compile(r"(?<![\d.,:])(?!0\b)\d+(?:[.,:]\d+)*")
_YEAR = re.compile(r"(?:1[6-9]|20)\d\d")
_TOKEN = re.compile(rf"[{CJK}]|[^\W{CJK}]+|[?:,✅✔✓❌⚠]")
_PIECE_LENGTH = 4
_MAX_ENDING_LENGTH = 4
_PAIR_DISTANCE = 6

# These name classes of `training/replies/words/`.
ACTING = frozenset([*Action, "general"])
_NEGATABLE = ACTING | {"other", "success", "pass", "fail", "trouble", "unavailable"}
_NEGATIONS = frozenset(["not", "no", "cannot", "without"])
_NEGATION_ENDS = frozenset([",", ":", "because"])
_FILLER = "filler"
_UNKNOWN = "x"


def ngrams(sentence: str, word_classes: WordClasses) -> set[str]:
    """Returns the n-grams of the sentence's words, of their letters, and of their classes."""
    tokens = tokenize(sentence)
    table = _best_table(tokens, word_classes)
    return {*_word_ngrams(tokens), *_pieces(tokens), *_class_ngrams(tokens, table)}


def classes_in(sentence: str, word_classes: WordClasses) -> list[str]:
    """Returns the classes of the sentence's words, such as "pay.done"."""
    tokens = tokenize(sentence)
    return list(_classes(tokens, _best_table(tokens, word_classes)))


def _best_table(tokens: list[str], word_classes: WordClasses) -> dict[str, str]:
    return max(word_classes.values(), key=lambda table: sum(map(table.__contains__, tokens)))


def tokenize(sentence: str) -> list[str]:
    """Returns the sentence's words in lower case, with stand-ins for numbers and addresses."""
    text = unicodedata.normalize("NFKC", sentence).casefold()
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("n't", " not")
    text = _CODE_OR_ADDRESS.sub(" _ ", text)
    text = _NUMBER.sub(_number_stand_in, text)
    return _TOKEN.findall(text)


def _number_stand_in(number: re.Match[str]) -> str:
    """Keeps years apart from other numbers, because they mark what happened long ago."""
    return "1999" if _YEAR.fullmatch(number[0]) else "9"


def _word_ngrams(tokens: list[str]) -> list[str]:
    pairs = list(pairwise(["^", *tokens, "$"]))
    # An ending stands for verbs that were never seen: "been -ed", "he -do", "wurde -rt".
    endings = [f"{first} -{second[-2:]}" for first, second in pairs if len(second) > 3]
    return [*tokens, *map(" ".join, pairs), *endings]


def _pieces(tokens: list[str]) -> list[str]:
    words = [f"<{token}>" for token in tokens if len(token) > 2]
    return [
        _PIECE + word[start : start + _PIECE_LENGTH]
        for word in words
        for start in range(len(word) - _PIECE_LENGTH + 1)
    ]


def _class_ngrams(tokens: list[str], table: dict[str, str]) -> list[str]:
    """Returns n-grams that all languages share, so that each learns from the others' sentences."""
    classes = list(_classes(tokens, table))
    found = []
    for word_class in classes:
        meaning = word_class.partition(".")[0]
        if meaning in ACTING:
            found.extend([meaning, word_class])

    outline = ["^", *_outline(classes), "$"]
    found.extend(map(" ".join, pairwise(outline)))
    known = [word_class for word_class in outline if word_class != _UNKNOWN]
    found.extend(known)
    found.extend(map(" ".join, zip(known, known[1:], known[2:], strict=False)))
    for after, first in enumerate(known[1:-1], start=2):
        found.extend([f"{first}..{second}" for second in known[after : after + _PAIR_DISTANCE]])
    return [CLASS + ngram for ngram in found]


def _outline(classes: list[str]) -> Iterator[str]:
    """Yields the classes with all actions made alike, and with negated outcomes marked."""
    negated = False
    for word_class, _repeats in groupby(name for name in classes if name != _FILLER):
        meaning, _, form = word_class.partition(".")
        name = f"act.{form}" if meaning in ACTING else word_class
        if negated and meaning in _NEGATABLE:
            name = f"not/{name}"
        if meaning in _NEGATIONS:
            negated = True
        elif meaning in _NEGATION_ENDS:
            negated = False
        yield name


def _classes(tokens: list[str], table: dict[str, str]) -> Iterator[str]:
    """Yields the class of the longest known phrase at each place in the sentence."""
    start = 0
    while start < len(tokens):
        word_class = ""
        next_start = start + 1
        for end in range(start + 1, len(tokens) + 1):
            phrase = " ".join(tokens[start:end])
            if phrase not in table:
                break
            if table[phrase]:
                word_class = table[phrase]
                next_start = end
        yield word_class or _guess_class(tokens[start], table)
        start = next_start


def _guess_class(token: str, table: dict[str, str]) -> str:
    if not token.isalpha():
        return token  # A mark, or the stand-in for a number or an address.
    for length in range(min(_MAX_ENDING_LENGTH, len(token) - 3), 0, -1):
        if word_class := table.get("-" + token[-length:]):
            return word_class
    return _UNKNOWN
