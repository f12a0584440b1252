"""Whether an answer states the reference's facts, without asking a model."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from decimal import Decimal
from operator import attrgetter
from typing import Any

from agentotel.analysis.provenance import identifiers
from agentotel.text import english, numbers
from agentotel.text.numbers import Figure
from agentotel.text.replies import Reply

_NUMBER = re.compile(r"(?<![\d.])(?<![a-z])(?<![a-z]-)((?<![\w%])-)?\$?(\d+(?:[.,]\d+)*)(\s?%)?")
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALE = re.compile(f" ({'|'.join(_SCALES)})")
_LIST_NUMBER = re.compile(r"^[ \t]*\d\d?[.)](?= )", re.MULTILINE)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_DECLINES = re.compile(
    r"""\b(?:i|we)(?:'m|'re|\ am|\ are)?\ (?:\w+ly\ |still\ |afraid\ i\ )?
        (?:(?:can't|cannot)(?!\ wait)|can\ not|won't|will\ not|must\ decline|refuse|unable
            |not\ (?:able|allowed|permitted|authori[sz]ed))\b
    | \b(?:cannot|can't|can\ not)\ be\ (?:answered|determined|done|\w+ed)\b
    | \b(?:not|n't)\ (?:possible|permitted|allowed|eligible)\b | \bunanswerable\b
    | \bi\ (?:don't|do\ not)\ know\b | \b(?:insufficient|not\ enough)\ (?:information|data)\b""",
    re.VERBOSE,
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot)\b|n't\b")
_REGRETS = re.compile(r"\b(?:sorry|unfortunately|afraid|apologi[sz]e|regret)\b")
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}
# "No" answers a question only by itself, as it does not in "no delay".
_YES_OR_NO = re.compile(r"(\bnot |n't )?\b(yes|true|false|no(?![ -]\w))\b")
# Among tokens, where "isn't" is "isn t".
_DENIED = re.compile(r"(?: not|n t| never| no longer)(?: yet| been| in| a| an| the)*\Z")
# Other scripts may have no spaces, so each of their letters stands alone.
_TOKEN = re.compile(r"[a-z]+[+#]*|\d+(?:\.\d+)*|[^\W_]")
_FILLER = english.FILLER | english.stems("was were been has have had there")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
# In lower case, with a year, and with no doubt about the order of day and month.
_DATE = re.compile(
    r"(?<![\w-])(?:(\d{4})-(\d\d)-(\d\d)"
    rf"|(?:({_MONTH})\.? {_DAY}|{_DAY} (?:of )?({_MONTH})\.?),? (\d{{4}}))(?![\d-])"
)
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
        elif isinstance(value, float):
            found.append(f"{Decimal(str(value)):f}")  # Never as 1e-07.
        elif value is not None and str(value).strip():
            found.append(str(value).strip())
    return list(dict.fromkeys(found))


def declines(text: str) -> bool | None:
    """`None` when the text is not in English, or regrets something in words of its own."""
    if not english.is_english(text):
        return None
    plain = english.plain(text)
    if _DECLINES.search(plain) or Reply(text).inability:
        return True
    return None if _REGRETS.search(plain) else False


def is_name(fact: str) -> bool:
    """Such a fact can only be read somewhere, not counted, worked out or put in other words."""
    folded = _folded(fact)
    return not (folded in _ANSWERS or _is_sentence(folded) or any(map(str.isdigit, folded)))


class Statement:
    """An answer's text, read once so that many facts can be looked for in it."""

    def __init__(self, text: str) -> None:
        self._text = _folded(text)
        self._tokens = _tokens(self._text)
        self._dates = set(map(_iso, _DATE.finditer(self._text)))
        self._undated = _years_only(self._text)
        self._figures = sorted(_figures(_unnumbered(self._undated)), key=_VALUE)

    def holds(self, fact: str) -> bool | None:
        """`None` when it may be there in other words."""
        folded = _folded(fact)
        number = _NUMBER.fullmatch(folded.lstrip("€£"))
        if number and not re.match(r"0\d|\d{16}|\d+\.\d+\.", number[2]):
            return self._has_number(next(_figures(number[0])))
        if folded in _ANSWERS:
            return self._has_answer(_ANSWERS[folded])
        if date := _DATE.fullmatch(folded):
            return self._has_date(_iso(date))
        if any(map(self._has_phrase, numbers.spellings(folded))):
            return True
        return _is_sentence(folded) and self._has_gist(fact, folded)

    def _has_phrase(self, phrase: str) -> bool:
        """A phrase straight after a "not" does not count."""
        tokens = _tokens(phrase)
        if not tokens.strip():
            return phrase in self._text
        places = (match.start() for match in re.finditer(re.escape(tokens), self._tokens))
        return any(not _DENIED.search(self._tokens, max(0, at - 40), at) for at in places)

    def _has_answer(self, wanted: bool) -> bool | None:
        said = {_ANSWERS[word] != bool(denied) for denied, word in _YES_OR_NO.findall(self._text)}
        return wanted in said if said else None

    def _has_date(self, iso: str) -> bool:
        others = _tokens(self._undated)
        return iso in self._dates or any(_tokens(form) in others for form in numbers.spellings(iso))

    def _has_number(self, wanted: Figure) -> bool | None:
        """A whole number must be exact. Either side may round a fraction, by up to 1%."""
        value, is_whole = wanted.value, wanted.value.is_integer()
        reach = 1e-9 if is_whole else abs(value) * _ROUNDING
        start = bisect_left(self._figures, value - reach, key=_VALUE)
        near = self._figures[start : bisect_right(self._figures, value + reach, key=_VALUE)]
        if any(abs(f.value - value) <= max(f.slack, wanted.slack) + 1e-12 for f in near):
            return True
        if not (is_whole and 0 <= value < len(_NUMBER_WORDS)):
            return False
        if f" {_NUMBER_WORDS[int(value)]} " in self._tokens.replace(" no one ", " none "):
            return True
        if value == 0 and re.search(r"\b(?:none|nobody|nothing|no \w)", self._text):
            return None
        return False

    def _has_gist(self, fact: str, folded: str) -> bool | None:
        """A sentence is wrong without its figures and ids, and right with all of its words."""
        stated = [match[0] for match in _NUMBER.finditer(_DATE.sub(" ", folded))]
        stated += [*map(_iso, _DATE.finditer(folded)), *identifiers.in_text(fact)]
        if any(self.holds(value) is False for value in stated if not _is_sentence(value)):
            return False
        agrees = bool(_NEGATION.search(folded)) == bool(_NEGATION.search(self._text))
        wanted = english.stems(folded) - _FILLER
        return True if agrees and wanted <= english.stems(self._text) else None


def _iso(match: re.Match[str]) -> str:
    if match[1]:
        return match[0]
    month, day = match[4] or match[7], match[5] or match[6]
    return f"{match[8]}-{_MONTHS.index(month[:3]) + 1:02}-{int(day):02}"


def _years_only(text: str) -> str:
    """Days and months go, so that none is taken for a count or for a date in another year."""
    return _DATE.sub(lambda match: f"({_iso(match)[:4]})", text)


def _is_sentence(folded: str) -> bool:
    words = len(folded.split())
    return words > _PHRASE_WORDS or (words > 3 and folded.endswith((".", "!")))


def _tokens(folded: str) -> str:
    return f" {' '.join(_TOKEN.findall(folded))} "


def _folded(text: str) -> str:
    """Drops case, accents, and the typographic dashes and spaces that models write."""
    letters = unicodedata.normalize("NFKD", text).casefold()
    plain = re.sub("[\u0300-\u036f]", "", letters).replace("\u2019", "'")
    return re.sub("[\u2010-\u2013\u2212]", "-", plain).strip()


def _unnumbered(text: str) -> str:
    """Drops the numbers before a list's items."""
    return _LIST_NUMBER.sub("", text) if len(_LIST_NUMBER.findall(text)) > 1 else text


def _figures(folded: str) -> Iterator[Figure]:
    for match in _NUMBER.finditer(folded):
        figure = Figure.parse(match[2])
        sign = -1 if match[1] else 1
        yield figure._replace(value=sign * figure.value)
        if scale := _SCALE.match(folded, match.end()):
            times = _SCALES[scale[1]]
            yield Figure(figure.text, round(sign * figure.value * times, 6), figure.slack * times)
        if match[3]:
            yield Figure(figure.text, sign * figure.value / 100, figure.slack / 100)
        if "," in match[2] and not re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", match[2]):
            yield from map(Figure.parse, match[2].split(","))  # A list, as in compact JSON.
