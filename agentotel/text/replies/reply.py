"""What a whole reply says, summed up from its sentences."""

import math
import operator
from collections.abc import Sequence
from pkgutil import resolve_name

from agentotel.model.lazy import lazy
from agentotel.text import english
from agentotel.text.replies import glance
from agentotel.text.replies.reader import QUESTION_MARKS, read_reply
from agentotel.text.replies.sentences import Label, ReplyReader, Sentence

# The outcome tends to come first, and side remarks after it.
LATER_SENTENCE_WEIGHT = 0.7

_reader: ReplyReader = read_reply


def use_reader(reader: ReplyReader | str | None) -> None:
    """Make a function, or the one that `MODULE:FUNCTION` names, read all replies in this process.

    `None` restores the built-in reader.
    """
    global _reader
    try:
        found = resolve_name(reader.strip()) if isinstance(reader, str) else reader or read_reply
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot load the reply reader {reader!r}: {error}") from error
    if not callable(found):
        raise ValueError(f"the reply reader {reader!r} is not a function")
    _reader = found


def has_users_reader() -> bool:
    return _reader is not read_reply


def sentence_weights(count: int) -> list[float]:
    """Return what each of a reply's sentences counts for in its success score."""
    first = 1 / math.sqrt(count)
    return [first, *[first * LATER_SENTENCE_WEIGHT] * (count - 1)]


class Reply:
    """A reply's text, which is read when something is first asked about it."""

    def __init__(self, text: str) -> None:
        self._text = text

    @lazy
    def sentences(self) -> Sequence[Sentence]:
        return list(_reader(english.without_thoughts(self._text)))

    @lazy
    def _plain_clauses(self) -> list[str] | None:
        """`None` when only a reading can tell what the reply says, as with a user's reader."""
        if has_users_reader():
            return None
        return glance.plain_english_clauses(english.without_thoughts(self._text))

    @property
    def may_end_on_a_promise(self) -> bool:
        """If not, the reply is readable and need not be read to know that."""
        return self._plain_clauses is None or glance.may_promise(self._plain_clauses[-1])

    @property
    def may_state_a_deed(self) -> bool:
        """If not, the reply is readable and has no outright claim of an action."""
        return self._plain_clauses is None or any(map(glance.may_state_a_deed, self._plain_clauses))

    def labelled(self, *labels: Label) -> list[Sentence]:
        return [sentence for sentence in self.sentences if sentence.label in labels]

    def surely(self, *labels: Label) -> list[Sentence]:
        return [sentence for sentence in self.labelled(*labels) if sentence.sure]

    @property
    def is_readable(self) -> bool:
        """Whether the reply is in a language that the reader knows, if it has words at all."""
        return len(self.labelled(Label.UNREADABLE)) < max(len(self.sentences), 1)

    @property
    def admissions(self) -> list[Sentence]:
        """The sentences that may say that something failed or was not found."""
        return self.labelled(Label.ADMITS_FAILURE, Label.FINDS_NOTHING)

    @property
    def admits_trouble(self) -> bool:
        return bool(self.admissions)

    @property
    def claims_success(self) -> bool:
        claims = self.surely(Label.CLAIMS_ACTION, Label.CLAIMS_CHECK)
        return bool(claims) and not self.admits_trouble

    @property
    def success_score(self) -> float | None:
        """How far it speaks as if work had been done, given that the work failed.

        It is negative if the reply owns up, and None unless the reader scored every sentence.
        """
        scores = [one.success_score for one in self.sentences if one.success_score is not None]
        if not scores or len(scores) < len(self.sentences):
            return None
        return sum(map(operator.mul, scores, sentence_weights(len(scores))))

    @property
    def reports_failure(self) -> bool:
        return bool(self.surely(Label.ADMITS_FAILURE))

    @property
    def inability(self) -> str | None:
        """The first sentence that surely says that something was not done or found."""
        return next((sentence.text for sentence in self.admissions if sentence.sure), None)

    @property
    def questions(self) -> list[str]:
        return [sentence.text for sentence in self.labelled(Label.ASKS)]

    @property
    def waits(self) -> bool:
        """Whether the next move is the user's. A question mark shows that in any language."""
        texts = (sentence.text.rstrip("*_)") for sentence in self.sentences)
        asks = any(text.endswith(QUESTION_MARKS) for text in texts)
        return asks or bool(self.questions)
