"""Rules out a promise or a deed in a reply in plain English, for far less than a reading costs."""

from agentotel.text.patterns import regex
from agentotel.text.replies.clauses import split_clauses
from agentotel.text.replies.reader import MAX_SENTENCE_LENGTH, QUESTION_MARKS, has_past_verb

_MAX_LENGTH = 4000
# Few of these are words in other languages, and English prose is full of them.
_ENGLISH = frozenset(
    """the and you your our with that this from have has are were it its they their which what
    there for of to at by on""".split()
)
_MIN_ENGLISH_WORDS = 3
_WORDS_PER_ENGLISH_WORD = 6
_WORD = regex(r"[^\W\d_]+")
# A promise is in the first person, the future or the progressive, or asks the user to wait.
_LOOKS_AHEAD = regex(
    r"\b(?:i|me|will|ll|shall|lets?|now|(?:about|time|step is|need) to|moment|sec(?:ond)?|minute"
    r"|wait|hold on|hang|stand by|(?!(?:mor|eve)ning|during|\w*thing)\w{2,}ing)\b|(?::|\.\.\.|…)$"
)
_DOER = regex(r"\b(?:i|we|been)\b")


def plain_english_clauses(text: str) -> list[str] | None:
    """Returns a reply's clauses, unless its language is in any doubt."""
    if len(text) > _MAX_LENGTH:
        return None
    clauses = list(split_clauses(text))
    if any(len(clause) > MAX_SENTENCE_LENGTH for clause in clauses):
        return None
    words = _WORD.findall(" ".join(clauses).lower())
    english = [word for word in words if word in _ENGLISH]
    if len(set(english)) < _MIN_ENGLISH_WORDS or not "".join(words).isascii():
        return None
    return clauses if len(english) * _WORDS_PER_ENGLISH_WORD >= len(words) else None


def may_promise(clause: str) -> bool:
    return not clause.endswith(QUESTION_MARKS) and _LOOKS_AHEAD.search(clause.lower()) is not None


def may_state_a_deed(clause: str) -> bool:
    """An outright claim needs a doer or a perfect passive, and a verb of doing in the past."""
    return _DOER.search(clause.lower()) is not None and has_past_verb(clause)
