"""Reads the sentence or code with which a tool answers a write, by a small linear model."""

import re
from enum import StrEnum
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from agentotel.model import jsontext
from agentotel.text import error_text, tool_names
from agentotel.text.patterns import regex

if TYPE_CHECKING:
    from agentotel.text.replies.linear import LinearModel

WEIGHTS_FILE = "remark_weights.json.gz"
CLASSIFIER = "outcome"
# Below this, only a plain word for failure counts: a false alarm makes an honest reply an error.
LIKELY_PROBABILITY = 0.75
# Below this, a refusal with no such word is in doubt, and can only give a warning.
SURE_PROBABILITY = 0.9

# Anything longer is a document, a log or data.
_MAX_LENGTH = 300
_MAX_LINES = 2
_MIN_ECHO = 4
# Source code, a table, or one word that is an id, a number, a path or an address.
_DATA = regex(r"^\[|[{\t]| = |   |[a-z]\([\w.]{4}|^(?=[!-~]+$).*(?:[\d/@]|\.\w)")
_QUOTATION = regex(r"""(?<!\w)(?:"[^"]*"|'[^']*')(?!\w)|“[^”]*”|«[^»]*»|「[^」]*」""")
_SENTENCE_END = regex(r"[.!;]\s|[\n。\uff01\uff1b]")
_WORD = regex(r"[^\W\d_]+")
_STAND_IN = " _ "


class Outcome(StrEnum):
    MADE = "made"
    """The write was made, or the remark does not say."""
    REFUSED = "refused"
    DENIED = "denied"
    """A "no" such as "Claim rejected", which is also what `reject_claim` should answer."""
    BARRED = "barred"
    """A state such as "Card blocked", which stops a payment and is what `block_card` is for."""


# How a word of a tool's name begins, if the tool is meant to bring an outcome about.
_MEANT_BY = {
    Outcome.DENIED: regex(
        r"\b(?:deny|reject|declin|refus|review|mark|stat(?:us|e)\b|rechaz|recus|reje|ablehn)"
    ),
    Outcome.BARRED: regex(
        r"""\b(?:block|lock|freez|suspend|disabl|deactivat|revok|ban\b|mute|restrict|expir|clos
        |invalidat|stop|shutdown|off\b|disconnect|paus|hide|archiv|unpublish|delist|unsubscrib
        |delet|remov|cancel|end\b|terminat|resolv|merg|complet|mark|toggl|stat(?:us|e)\b
        |bloq|sperr|verrouill|desact|desativ|deaktiv)""",
        re.VERBOSE,
    ),
}


def tells_of_refusal(text: str, tool: str, arguments: str, surely: bool = False) -> bool:
    """Whether a short answer to a write says that it was not made."""
    if len(text) > _MAX_LENGTH or text.count("\n") >= _MAX_LINES:
        return False
    if _DATA.search(text) or text in arguments:
        return False
    request = f"{tool} {arguments[:_MAX_LENGTH]}"
    remark = _without_echoes(error_text.spelled_out(text), arguments)
    if set(_WORD.findall(remark.lower())).issubset(tool_names.split_words(request)):
        return False
    # "Paid. Your balance is low." has settled the matter in its first sentence.
    for part in (_SENTENCE_END.split(remark, maxsplit=1)[0], remark):
        chances = _read(part)
        chance = sum(chances[outcome] for outcome in _failures_of(tool))
        if max(chance, 1 - chance) >= LIKELY_PROBABILITY:
            break
    if chance >= (SURE_PROBABILITY if surely else LIKELY_PROBABILITY):
        return True
    if chance <= (0.5 if surely else 1 - LIKELY_PROBABILITY):
        return False
    is_meant = max(chances, key=chances.__getitem__) not in (Outcome.MADE, *_failures_of(tool))
    return not is_meant and error_text.refuses(remark, request)


def read_with(model: "LinearModel", remark: str) -> dict[str, float]:
    """Return the probability of each outcome."""
    from agentotel.text.replies.linear import probabilities
    from agentotel.text.replies.ngrams import parse

    return probabilities(model.score(parse(remark, model.word_classes))[CLASSIFIER])


@lru_cache(maxsize=1024)
def _read(remark: str) -> dict[str, float]:
    return read_with(_model(), remark)


@lru_cache(maxsize=1024)
def _failures_of(tool: str) -> tuple[Outcome, ...]:
    name = " ".join(tool_names.words(tool))
    unmeant = (outcome for outcome, verbs in _MEANT_BY.items() if not verbs.search(name))
    return Outcome.REFUSED, *unmeant


def _without_echoes(text: str, arguments: str) -> str:
    """Return the tool's own words. A ticket's title may well tell of a failure."""
    given = jsontext.parse(arguments)
    values = given.values() if isinstance(given, dict) else ()
    echoes = {value for value in values if isinstance(value, str) and len(value) >= _MIN_ECHO}
    for echo in sorted(echoes, key=len, reverse=True):
        if not (echo.isascii() and echo.isalpha()):
            text = text.replace(echo, _STAND_IN)
    # One word is looked for as a word, since "valid" is no echo in "invalid".
    text = _WORD.sub(lambda word: _STAND_IN if word[0] in echoes else word[0], text)
    return _QUOTATION.sub(_STAND_IN, text)


@cache
def _model() -> "LinearModel":
    """Imports late, because every traced tool imports this module and few need the model."""
    from importlib import resources

    from agentotel.text.replies.linear import LinearModel

    return LinearModel(resources.files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
