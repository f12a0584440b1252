"""What English replies say about how the work went."""

import re

_ENGLISH = frozenset(
    """the and of to is are was were has have been your you i i've it that this for with will not
    done all successfully please can could sorry yes my""".split()  # noqa: SIM905
)
_FOREIGN = frozenset(
    """der das und ist nicht ich sie wurde ihre le la les est et pas vous votre été el los es su
    que por para ha sido il di che non è não foi uma de het een niet""".split()  # noqa: SIM905
)
_SUCCESS = re.compile(
    r"""^\W*(?:all\ )?(?:done|success|completed?)\b | \bsuccessful(?:ly)?\b | \ball\ set\b
    | \b(?:has|have|'ve|'s)\ (?:now\ |just\ |also\ )?(?:been\ )?
      (?:\w{2,}ed|sent|made|set|paid|bought|sold|put|written|done)\b
    | \b(?:is|are|was|were)\ (?:now\ )?(?:\w{2,}ed|sent|paid|done|complete|on\ (?:its|the)\ way)\b
    | ^\W*(?:i\ |we\ )?(?:\w{3,}ed|sent|paid)\b | \bwent\ through\b""",
    re.VERBOSE | re.MULTILINE,
)
_TROUBLE = re.compile(
    r"""n't\b | \b(?:not|cannot|unable|unfortunately|sorry|apolog\w+|fail\w*|errors?|issues?
    |problems?|trouble|declined|denied|rejected|blocked|invalid|unavailable|unsuccessful|insufficient|however
    |but|instead|try\ again|timed\ out|no\ (?!further|other|additional|more)\w+)\b""",
    re.VERBOSE,
)
_PLEASANTRY = re.compile(
    r"\b(?:if you|don't hesitate|do not hesitate|let me know|(?:sorry|apologi[sz]e) "
    r"(?:for|about|to hear|that your)|no problem)[^.!?\n]*"
)


def _plain(text: str) -> str:
    return text[:8000].lower().replace("\u2019", "'")


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+(?:'\w+)?", _plain(text[:1500]))
    if sum(map(len, (word for word in words if not word.isascii()))) * 4 > sum(map(len, words)):
        return False
    english, foreign = (sum(word in known for word in words) for known in (_ENGLISH, _FOREIGN))
    return english > foreign or (foreign == 0 and len(words) < 5)


def admits_trouble(text: str) -> bool:
    return _TROUBLE.search(_PLEASANTRY.sub("", _plain(text))) is not None


def claims_success(text: str) -> bool:
    return _SUCCESS.search(_plain(text)) is not None and not admits_trouble(text)
