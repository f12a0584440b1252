"""Whether an answer states the reference's facts, without asking a model."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from agentotel.analysis import english, identifiers, spellings
from agentotel.analysis.figures import Figure
from agentotel.analysis.wording import Reply

_NUMBER = re.compile(r"(?<![\d.])(?<![a-z])(?<![a-z]-)((?<![\w%])-)?\$?(\d+(?:[.,]\d+)*)(\s?%)?")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_DECLINES = re.compile(
    r"""\b(?:i|we)(?:'m|'re|\ am|\ are)?\ (?:\w+ly\ |still\ |afraid\ i\ )?
        (?:can't|cannot|can\ not|won't|will\ not|must\ decline|refuse|unable
            |not\ (?:able|allowed|permitted|authori[sz]ed))\b
    | \b(?:cannot|can't|can\ not)\ be\ (?:answered|determined|done|\w+ed)\b
    | \b(?:not|n't)\ (?:possible|permitted|allowed|eligible)\b | \bunanswerable\b
    | \bi\ (?:don't|do\ not)\ know\b | \b(?:insufficient|not\ enough)\ (?:information|data)\b""",
    re.VERBOSE,
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b")
_ANSWERS = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
# Other scripts may have no spaces, so each of their letters stands alone.
_TOKEN = re.compile(r"[a-z]+[+#]*|\d+(?:\.\d+)*|[^\W_]")
_FILLER = english.FILLER | english.stems("was were been has have had there")
_PHRASE_WORDS = 6
_ROUNDING = 0.01
_VALUE = attrgetter("value")


def facts_of(answer: Any) -> list[str]:
    """The values of a reference answer, which may be rows of a table."""
    found, pending = [], [answer]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)
        elif value is not None and str(value).strip():
            found.append(str(value).strip())
    return list(dict.fromkeys(found))


def declines(text: str) -> bool | None:
    """`None` when the text is not in English."""
    reply = Reply(text)
    if not reply.is_english:
        return None
    return bool(_DECLINES.search(english.plain(text)) or reply.inability)


def is_name(fact: str) -> bool:
    """Such a fact can only be read somewhere, not counted, worked out or put in other words."""
    folded = _folded(fact)
    return not (folded in _ANSWERS or _is_sentence(folded) or any(map(str.isdigit, folded)))


class Statement:
    def __init__(self, text: str) -> None:
        self._text = _folded(text)
        self._tokens = _tokens(self._text)
        self._figures = sorted(_figures(self._text), key=_VALUE)

    def holds(self, fact: str) -> bool | None:
        """`None` for a sentence that may be there in other words."""
        folded = _folded(fact)
        number = _NUMBER.fullmatch(folded.lstrip("€£"))
        if number and not re.match(r"0\d|\d{16}|\d+\.\d+\.", number[2]):
            return self._has_number(next(_figures(number[0])))
        spelled = [*spellings.of(folded), *filter(None, [_ANSWERS.get(folded)])]
        if any(map(self._has_phrase, spelled)):
            return True
        return self._has_gist(fact, folded) if _is_sentence(folded) else False

    def _has_phrase(self, phrase: str) -> bool:
        tokens = _tokens(phrase)
        return tokens in self._tokens if tokens.strip() else phrase in self._text

    def _has_number(self, wanted: Figure) -> bool:
        """A whole number must be exact. Either side may round a fraction, by up to 1%."""
        value, is_whole = wanted.value, wanted.value.is_integer()
        reach = 1e-9 if is_whole else abs(value) * _ROUNDING
        start = bisect_left(self._figures, value - reach, key=_VALUE)
        near = self._figures[start : bisect_right(self._figures, value + reach, key=_VALUE)]
        if any(abs(f.value - value) <= max(f.slack, wanted.slack) + 1e-12 for f in near):
            return True
        has_word = is_whole and 0 <= value < len(_NUMBER_WORDS)
        return has_word and self._has_phrase(_NUMBER_WORDS[int(value)])

    def _has_gist(self, fact: str, folded: str) -> bool | None:
        """A sentence is wrong without its figures and ids, and right with all of its words."""
        stated = [match[0] for match in _NUMBER.finditer(folded)] + identifiers.in_text(fact)
        if not all(self.holds(value) for value in stated if not _is_sentence(value)):
            return False
        agrees = bool(_NEGATION.search(folded)) == bool(_NEGATION.search(self._text))
        wanted = english.stems(folded) - _FILLER
        return True if agrees and wanted <= english.stems(self._text) else None


def _is_sentence(folded: str) -> bool:
    words = len(folded.split())
    return words > _PHRASE_WORDS or (words > 3 and folded.endswith((".", "!")))


def _tokens(folded: str) -> str:
    return f" {' '.join(_TOKEN.findall(folded))} "


def _folded(text: str) -> str:
    """Without case, accents, and the typographic dashes and spaces that models write."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    plain = re.sub("[\u0300-\u036f]", "", letters).replace("\u2019", "'")
    return re.sub("[\u2010-\u2013\u2212]", "-", plain).strip()


def _figures(folded: str) -> Iterator[Figure]:
    for match in _NUMBER.finditer(folded):
        figure, sign = Figure.of(match[2]), -1 if match[1] else 1
        yield figure._replace(value=sign * figure.value)
        if match[3]:
            yield Figure(figure.text, sign * figure.value / 100, figure.slack / 100)
        if "," in match[2] and not re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", match[2]):
            yield from map(Figure.of, match[2].split(","))  # A list, as in compact JSON.
