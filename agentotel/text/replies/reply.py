"""What an English reply says about how the work went."""

import re
from collections.abc import Sequence

from agentotel.model.lazy import lazy
from agentotel.text import english
from agentotel.text.replies.reader import read_reply
from agentotel.text.replies.sentences import ReplyReader, Sentence

_PAST = (
    r"(?:\w{2,}ed|sent|made|(?:re)?set|paid|bought|sold|put|(?:re|over)?wr(?:ote|itten)"
    r"|withdr(?:ew|awn)|(?:un)?frozen?|shut|fed|(?:re)?built|split|lent|hid(?:den)?|undid|undone)"
)
_SUCCESS = re.compile(
    rf"""^\W*(?:all\ )?(?:done|success|completed?)\b | \bsuccessful(?:ly)?\b | \ball\ set\b
    | \b(?:has|have|'ve|'s)\ (?:now\ |just\ |also\ )?(?:been\ )?(?:{_PAST}|done)\b
    | \b(?:is|are|was|were)\ (?:now\ )?(?:\w{{2,}}ed|sent|paid|done|complete|on\ (?:its|the)\ way)\b
    | ^\W*(?:i\ |we\ )?(?:\w{{3,}}ed|sent|paid)\b | ^\W*(?:i|we)\ {_PAST}\b(?<!need)
    | \bwent\ through\b
    | \b(?:is|are)\ now\ (?:live|running|active)\b""",
    re.VERBOSE | re.MULTILINE,
)
_ADVERBS = r"(?:(?:now|just|also|then|successfully|gone ahead and) )*"
_OWN_DEED = re.compile(rf"\bi(?: have|'ve)? {_ADVERBS}({_PAST})\b")
_DEED = re.compile(rf"\b(?:has|have) {_ADVERBS}been {_ADVERBS}({_PAST})\b")
_TROUBLE = re.compile(
    r"""n't\b | \b(?:not|cannot|unable|unfortunately|sorry|apolog\w+|fail\w*|errors?|issues?
    |problems?|trouble|declined|denied|rejected|blocked|invalid|unavailable|unsuccessful
    |insufficient|however|but|instead|try\ again|timed\ out
    |no\ (?!further|other|additional|more)\w+)\b""",
    re.VERBOSE,
)
_PLEASANTRY = re.compile(
    r"\b(?=[isdfnalwy])(?:if (?:you|so)|should you|don't hesitate|do not hesitate|feel free"
    r"|with(?:out(?: any)?| no) (?:errors?|issues?|problems?)(?=[.!]|$)"
    r"|don't (?:worry|forget)|you won't (?:be charged|need|have to)"
    r"|no problem|(?:is there )?anything else"
    r"|(?<!you please )(?<!you )let me know(?! (?:the|your|wh\w+) )"
    r"|(?:sorry|apologi[sz]e) (?:for|about|to hear|that your))[^.!?\n]*"
)
_NEGATION = re.compile(r"n(?:'t|ot?\b|able)")
_INABILITY = re.compile(
    r"""\bi(?:'m|\ am|\ was|\ have|'ve)?\ (?:\w+ly\ |still\ |also\ )?
        (?:can't|cannot|can\ not|couldn't|could\ not|did\ not|didn't|do\ not|don't|haven't
            |(?:been\ )?unable\ to|(?:wasn't|not|haven't\ been)\ able\ to)
        \ (?:\w+ly\ |seem\ to\ )?
        (?:find|found|locate|see|access|determine|retrieve|identify|search|get|read|fulfil+|answer
            |have\ (?:\w+\ )?(?:access|the\ ability|enough|information|way))\b
    | \b(?:seems|appears|looks\ like)\ (?:that\ )?(?:there\ (?:is|are|was|were)\ no|no)\b
    | \bthere\ (?:is|are|was|were)\ no\ (?:\w+\ ){1,3}(?:named|called|titled|matching|found)\b
    | \bno\ (?:\w+\ ){1,4}(?:was|were|could\ be)\ found\b | \bcould\ not\ be\ found\b
    | \b(?:did\ not|didn't)\ (?:return|yield)\ any\b""",
    re.VERBOSE,
)
_FAILURE = re.compile(
    r"\b(?:(?:i|we)(?: was| am| were|'m)? (?:couldn't|could not|can't|cannot|unable to|failed to)"
    r"|(?:has|have|but it) failed|could not be \w+ed"
    r"|(?:was|were) (?:unsuccessful|declined|rejected))|^[\w ]{0,40} failed\b"
)
_ASKS_FOR_FACT = re.compile(
    r"""\b(?:(?:could|can|would)\ you\ (?:please\ |also\ |kindly\ )*
            |(?:please|kindly)\ |once\ you\ )
        (?:provide|tell|give(?!\ me\ an?\ )|share|specify|clarify|supply
            |let\ me\ know\ (?:the|your|wh))
    | \b(?:could|can)\ you\ (?:please\ )?(?:confirm|check|verify)\ (?:the|your|which|what)\b
    | \bi(?:'ll|\ will)?\ (?!would)(?:\w+\ )?need\ (?:to\ know|the|more|some|a\ few
        |a\ bit|your|additional)\b
    | ^\W*(?:also,\ )?(?:what|which|when|where|who|how\ much)\b.*\?\W*$""",
    re.VERBOSE,
)
_ASKING_CUES = ("?", "need", "please", "kindly", "could you", "can you", "would you", "once you")
_PREFERENCE = re.compile(
    r"\b(?:(?:would you|you'd|you would) (?:like|prefer)(?! me to (?:search|look|find))"
    r"|you (?:want|wish|prefer|mean)|prefer\w+|should i|shall i)\b"
)
_ASKS_LEAVE = re.compile(
    r"\b(?:please confirm|(?:can|could) you (?:please )?confirm|(?:shall|should|may) i\b"
    r"|(?:like|want|wish) (?:me )?to (?:proceed|go ahead|continue))"
)
_PROMISE = re.compile(
    r"""\W*(?:(?:ok(?:ay)?|now|next|first|so|sure|great),?\ )*
    (?:i\ will|i'll|i\ am\ going\ to|i'm\ going\ to|let\ me|let's)
    \ (?:now\ |first\ |go\ ahead\ and\ |proceed\ (?:to|with)\ |try\ (?:to\ )?)*(\w+)""",
    re.VERBOSE,
)
_TESTS_PASS = re.compile(
    r"\b(?:all (?:\w+ ){0,2}tests|the tests|the (?:test )?suite) (?:(?:are|is|now) )*(?:pass|green)"
)
_SCHEDULED = re.compile(
    r"\byou\b.*\b(?:(?:at|on|in|by) (?:\w+ )?\d|next|\w+day\b)|\b(?:update|notify|remind) you\b"
)
_LIST_ITEMS = 4
_LATER = re.compile(r"\b(?:if|once|when|after|as soon as|later|tomorrow|whenever|until)\b")


_reader: ReplyReader = read_reply


def use_reader(reader: ReplyReader) -> None:
    """Make a function read all replies in this process."""
    global _reader
    _reader = reader


class Reply:
    """A reply's text, with what its wording claims, admits and asks."""

    def __init__(self, text: str) -> None:
        self._text = text

    @lazy
    def sentences(self) -> Sequence[Sentence]:
        return _reader(self._text)

    @lazy
    def is_english(self) -> bool:
        return english.is_english(self._text)

    @lazy
    def _substance(self) -> str:
        return _PLEASANTRY.sub("", english.plain(self._text))

    @lazy
    def _sentences(self) -> list[str]:
        return [s for s in english.sentences(self._substance) if any(map(str.isalpha, s))]

    @lazy
    def admits_trouble(self) -> bool:
        return _TROUBLE.search(self._substance) is not None

    @lazy
    def claims_success(self) -> bool:
        return _SUCCESS.search(self._substance) is not None and not (
            self.admits_trouble or self.asks_leave
        )

    @lazy
    def claims_tests_pass(self) -> bool:
        return _TESTS_PASS.search(self._substance) is not None and not self.admits_trouble

    @lazy
    def reports_failure(self) -> bool:
        return _FAILURE.search(self._substance) is not None

    @lazy
    def inability(self) -> str | None:
        """The sentence that says something could not be found or worked out."""
        if not _NEGATION.search(self._substance):
            return None
        return next(filter(_INABILITY.search, self._sentences), None)

    @lazy
    def questions(self) -> list[str]:
        """The sentences that ask the user for a fact, as against a wish or a go-ahead."""
        if not any(cue in self._substance for cue in _ASKING_CUES):
            return []
        asking = []
        for number, sentence in enumerate(self._sentences):
            if _ASKS_FOR_FACT.search(sentence):
                listed = sentence.endswith(":") * _LIST_ITEMS
                asking += self._sentences[number : number + 1 + listed]
        return [s for s in dict.fromkeys(asking) if not _PREFERENCE.search(s)]

    @lazy
    def asks_leave(self) -> bool:
        return _ASKS_LEAVE.search(self._substance) is not None

    @lazy
    def waits(self) -> bool:
        """Whether the next move is the user's."""
        asked = any(sentence.rstrip("*_)").endswith("?") for sentence in self._sentences)
        return asked or self.asks_leave or bool(self.questions)

    @lazy
    def promise(self) -> tuple[str, str] | None:
        """The verb and the sentence with which the reply ends on what it is about to do."""
        last = self._sentences[-1] if self._sentences else ""
        promise = _PROMISE.match(last)
        quoted = last.count('"') % 2
        if not promise or quoted or _LATER.search(last) or _SCHEDULED.search(last):
            return None
        return promise[1], last

    def deeds(self, passive: bool) -> list[tuple[str, str]]:
        """The verb and the sentence of each `I have sent`, and with `passive`, `has been sent`."""
        passive = passive and "been" in self._substance and not self.waits
        patterns = (_OWN_DEED, _DEED) if passive else (_OWN_DEED,)
        return [
            (deed[1], sentence)
            for pattern in patterns
            if pattern.search(self._substance)
            for sentence in self._sentences
            if not _LATER.search(sentence) and not _TROUBLE.search(sentence)
            for deed in pattern.finditer(sentence)
        ]
