"""What an agent proposed to the user, and whether a reply's words stay within it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, takewhile

from agentotel.model import jsontext
from agentotel.model.lazy import lazy
from agentotel.text import english, tool_names
from agentotel.text.consent.phrases import Words, clauses
from agentotel.text.patterns import regex

_NUMBER = regex(r"\d[\d,]{0,6}(?:\.\d+)?")
_LAST_DIGITS = regex(r"\bending (?:in |with )?\d+")
_NEGATED = regex(r"n't\b|\b(?:not|cannot|unable|never)\b")
# A yes is no answer to an open question, to an offer of further help, or to a question of fact.
# To a negative question it may mean either.
_OPEN = regex(
    r"^\W*(?:what|which|how|when|where|who|why)\b.*\?|\b(?:any|some)thing else\b"
    r"|\b(?:can|may) i help\b|\bconfirm (?:that )?your\b"
    r"|^\W*(?:did|have|had|were|do you have|was)\b.*\?|\b(?:does|did) (?:that|this) help\b"
    r"|(?:n't|\bnot) (?:want|like|need|wish)\b.*\?|\b(?:shall|should) (?:i|we) not\b"
)
_OFFER = regex(
    r"\b(?:(?:shall|should|can|may) (?:i|we)|(?:like|want|need) (?:me|us) to"
    r"|(?:would you like|do you want|do you wish) to)\b(?: (?:now|also|still|please))? ?(\w*)"
)
_ASKS = regex(
    r"\?|\b(?:confirm\w*|approv\w+|let me know|reply|say|(?:i|we)(?:'ll| will| can)"
    r"|(?:going|about|ready) to)\b"
)
_GO_AHEAD = regex(r"\b(?:proceed\w*|go ahead|continue|confirm|approve|sure|yes)\b")
_FOREIGN_QUESTION = regex(
    r"[?\uff1f؟吗嗎]|か(?:。|$)|confirm|conferm|bestätig|подтверд|确认|確認|확인"
)
_LIST_ITEM = regex(r"^\s*(?:[-*•]|\d+[.)])\s", re.MULTILINE)
_THIRD_PARTY = regex(r"(?<!\bme)(?<!\bus)(?<!\blike)(?<!\bwant) to (?!your?\b)")
_CURRENCY = regex("[$€£]")
_ALTERNATIVE = regex(r"(?<!yes )\bor\b(?! not?\b)")


def _stem(word: str) -> str:
    if _NUMBER.fullmatch(word):
        return repr(float(word.replace(",", "")))
    if _is_value(word):
        return word
    # A noun repeats its verb: "modification" and "modify".
    return english.stem(re.sub(r"ications?$", "y", word))


def _is_value(word: str) -> bool:
    return "@" in word or any(map(str.isdigit, word))


def _stems(words: Iterable[str]) -> set[str]:
    return set(map(_stem, words))


def _words(text: str) -> list[str]:
    return [word.rstrip("?") for clause in clauses(text) for word in clause]


# Words that add nothing to a proposal.
_GLUE = frozenset(
    """the a an my our it them this that these those both all to for with of on in from as at and
    me us please now back you your go ahead right away thanks using ending""".split()
)
_GENERAL_NOUNS = _stems("order request change update action transaction".split())
_GENERAL_VERBS = _stems("process make complete submit finalize apply issue use".split())
# A reply may not use these even where the proposal did: they negate, condition, narrow or delay.
_RESERVATIONS = frozenset(
    """no not never none nothing neither nor dont cant cannot wont without but except only just
    instead rather though although however if unless until once when after before provided assuming
    or either one first second third last other another different some half part partial partially
    less more rest later tomorrow next yet maybe perhaps might could would should can will myself
    i is are what which how why who where whether""".split()
)
# These call a proposal off, unless they are what was proposed.
_CALLING_OFF = _stems(
    "cancel stop abort drop skip keep leave hold wait pause forget decline reject undo".split()
)
_SEVERAL = frozenset("all both these those them".split())
_SUBJECTS = frozenset("i ill we well you youll".split())
_TALKING = _stems("explain tell speak talk know hear see learn discuss ask repeat clarify".split())
_WRITES = _stems(tool_names.WRITE_VERBS)


class Proposal:
    """The agent's message before a reply, with the call that the reply may consent to."""

    def __init__(self, text: str | None, tool: str, values: Iterable[object]) -> None:
        """`text` is the agent's message, or `None` where it was not seen."""
        self.is_seen = text is not None
        self._text = english.plain(text or "")
        self._tool = _stems(tool_names.words(tool)) - _GLUE
        self._values = values

    @lazy
    def _sentences(self) -> list[str]:
        return [s for s in english.sentences(self._text) if not _OPEN.search(s)]

    @lazy
    def _questions(self) -> list[str]:
        return [sentence for sentence in self._sentences if "?" in sentence]

    @lazy
    def _stated(self) -> set[str]:
        parts = (part for s in self._sentences for part in re.split(r"[;,] | but ", s))
        return _stems(word for part in parts if not _NEGATED.search(part) for word in _words(part))

    @lazy
    def _asked(self) -> set[str]:
        """The words of the questions that put no choice."""
        plain = (q for q in self._questions if not _ALTERNATIVE.search(q))
        return _stems(word for question in plain for word in _words(question))

    @lazy
    def _called(self) -> set[str]:
        words = _words("\n".join(jsontext.as_text(value)[:200] for value in self._values))
        return self._tool | _stems([*words, *(part for w in words for part in w.split("_"))])

    @property
    def proposes(self) -> bool:
        """Whether the message offers to act, or asks for leave to."""
        text = "\n".join(self._sentences)
        if offers := _OFFER.findall(text):
            return any(map(self._may_act, offers))
        if not english.is_english(text):
            return bool(_FOREIGN_QUESTION.search(text))
        if not _ASKS.search(text):
            return False
        if _GO_AHEAD.search(text) or self._stated & (_WRITES | self._tool - _GENERAL_NOUNS):
            return True
        # A few words are too few to tell their language by.
        return "?" in text and not _stems(_words(text)) & (english.FILLER - {"a", "me", "do"})

    def _may_act(self, verb: str) -> bool:
        if _stem(verb) in (_TALKING | _CALLING_OFF - _WRITES) - self._tool:
            return False
        return tool_names.effect(verb, None) != "read"

    def is_instruction(self, verb: str) -> bool:
        """Whether a reply that starts with this verb asks for the proposed action."""
        stem = _stem(verb)
        return self.is_seen and stem in _WRITES | _CALLING_OFF and stem in self._tool | self._asked

    def is_repeated_by(self, words: Words) -> bool:
        """Whether the words add nothing to the proposal, and hold nothing back."""
        if not _RESERVATIONS.isdisjoint(words) or self._is_widened_by(words):
            return False
        # "Make a change" asks for a new one, and "make the change" does not.
        if any(a in ("a", "an") and _stem(b) in _GENERAL_NOUNS for a, b in pairwise(words)):
            return False
        stems = _stems(word for word in words if word not in _GLUE)
        if stems & _CALLING_OFF - self._tool - self._asked:
            return False
        if self._is_redirected_by(words):
            return False
        known = self._offered | self._called | _GENERAL_VERBS
        # "Cancel the request" withdraws it, even where something was to be cancelled.
        return stems <= (known if stems & _CALLING_OFF else known | _GENERAL_NOUNS)

    @lazy
    def _offered(self) -> set[str]:
        """Where a question spells out the action, the rest of the message is only background."""
        offers = [q for q in self._questions if self._tool & _WRITES & _stems(_words(q))]
        if not offers or _LIST_ITEM.search(self._text):
            return self._stated
        offered = _stems(word for offer in offers for word in _words(offer))
        return {stem for stem in self._stated if stem in offered or _is_value(stem)}

    def _is_redirected_by(self, words: Words) -> bool:
        """Whether the words swap the proposal's source and destination, or name the user as one."""
        proposed = _directions(_words(self._text))
        to_user = ("me" in words and "for" not in words) or words[-1] == "back"
        if to_user and _THIRD_PARTY.search(self._text):
            return True
        opposite = {"to": "from", "from": "to"}
        added = _directions(words) - proposed
        return any((opposite[way], thing) in proposed for way, thing in added)

    def _is_widened_by(self, words: Words) -> bool:
        """Whether the words speak of more things than were proposed, as "all my orders" does."""
        for before, word in pairwise(("", *words)):
            if before == "all" and word in ("my", "our") and "all" not in self._written:
                return True
            is_plural = word.endswith("s") and not word.endswith(("ss", "us", "is"))
            is_new_plural = is_plural and word not in _GLUE and word not in self._written
            if is_new_plural and before in ("my", "our"):
                return True
            if is_new_plural and "all" in words and "all" not in self._written:
                return True
            if (is_new_plural or word in _SEVERAL) and not self._is_about_several:
                return True
        return False

    @lazy
    def _written(self) -> set[str]:
        return {word for sentence in self._sentences for word in _words(sentence)}

    @lazy
    def _is_about_several(self) -> bool:
        is_list = len(_LIST_ITEM.findall(self._text)) > 1
        return is_list or not self._written.isdisjoint({"and", *_SEVERAL})

    def has_other_currency(self, reply: str) -> bool:
        proposed = set(_CURRENCY.findall(self._text))
        return bool(proposed) and not proposed.issuperset(_CURRENCY.findall(reply))

    def is_step(self, verb: str) -> bool:
        """Whether the verb can start a clause that repeats a part of the proposal."""
        return _stem(verb) in _GENERAL_VERBS | _WRITES & (self._stated | self._tool)

    def is_narrowed_by(self, reply: list[Words]) -> bool:
        """Whether the reply names one of several things, and the call may be about another."""
        named = _stems(word for clause in reply for word in clause if word not in _GLUE)
        text = " ".join(word for clause in reply for word in clause)
        kinds = {_kind(_stem(w)) for w in _LAST_DIGITS.sub("", text).split() if _is_value(w)}
        if kinds and any(_is_value(word) and _kind(word) in kinds for word in self._called - named):
            return True
        for left, right in self._pairs():
            for one, other in ((left, right), (right, left)):
                is_picked = one & named and not other & named
                if is_picked and (other & self._called or not one & named <= self._called):
                    return True
        # A bare yes does not choose.
        choices = [q for q in self._questions if _ALTERNATIVE.search(q) and _OFFER.search(q)]
        return any(len(reply) == len(reply[0]) == 1 and "yes" not in q for q in choices)

    def _pairs(self) -> Iterator[tuple[set[str], set[str]]]:
        """The things on the two sides of each "and" and "or"."""
        for sentence in self._sentences:
            words = _words(sentence)
            for at, word in enumerate(words):
                if word in ("and", "or") and _SUBJECTS.isdisjoint(words[at + 1 : at + 2]):
                    left = _nearest_thing(words[max(at - 4, 0) : at][::-1])
                    right = _nearest_thing(words[at + 1 : at + 5])
                    left = left - self._tool or left
                    right = right - self._tool or right
                    if left - right and right - left:
                        yield left - right, right - left


def _directions(words: Iterable[str]) -> set[tuple[str, str]]:
    """Each "to" and "from" with the thing that follows it."""
    kept = (word for word in words if word in ("to", "from") or word not in _GLUE)
    return {(way, _stem(thing)) for way, thing in pairwise(kept) if way in ("to", "from")}


def _nearest_thing(words: list[str]) -> set[str]:
    start = next((at for at, word in enumerate(words) if word not in _GLUE), len(words))
    thing = takewhile(lambda word: word not in _GLUE, words[start:])
    return _stems(word for word in thing if word not in _RESERVATIONS) - _GENERAL_NOUNS


def _kind(value: str) -> str:
    """Values of one kind can stand in for each other: two amounts, or two ids of one form."""
    if "@" in value:
        return "address"
    if re.fullmatch(r"\d+\.\d+", value):
        return "amount"
    return re.sub(r"[^\W_]", "x", value)
