"""Whether an English message says yes."""

import re

from agentotel.analysis import effects, english

_YES = re.compile(
    rf"""\b(?:yes|yeah|yep|yup|absolutely|definitely|confirm(?:ed)?|proceed|agreed?|approved?
    |go\ (?:ahead|for\ it|with)|do\ (?:it|that|so)|please\ do|that\ works
    |let's\ (?:\w+\ )?(?:do|go|use|upgrade|{"|".join(effects.WRITE_VERBS)})
    |(?:sounds|looks|that's|that\ is|that\ would\ be)\ (?:good|great|fine|right|correct|perfect))\b
    """,
    re.VERBOSE,
)
# These also only acknowledge, so they count when nothing takes them back.
_WEAK_YES = re.compile(
    r"(?<!it's )(?<!it is )\b(?:ok(?:ay)?|al(?:l )?right)\b|^\W*(?:sure|correct|fine|perfect|y$)"
)
_SECOND_THOUGHTS = re.compile(
    r"n't\b|\b(?:not|never|dont|forget|changed my mind|think|later|leave|keep|wait|stop|maybe)\b"
)
# A yes that is negated, put off or only asked about.
_WITHHELD = re.compile(
    r"(?:\b\w+n't|\b(?:(?:do |let's )?not|never|dont|cannot|before|until|unless"
    r"|(?:can|could|will|would) you))\b"
    r"[^,;.!?\n]*|\bif\b[^,;.!?\n]*"
)
# A refusal or a delay outweighs any yes in the same message.
_NO = re.compile(
    r"""^\W*(?:(?:ok(?:ay)?|yes|yeah|actually|oh|well|sure)\W+)*
        (?:no(?!\ problem|\ worries)|nope|nah|wait|stop|hold\ on)\b
    | (?:^|[,;.!?-]\s|\b(?:but|let's|please|actually)\s)
        (?:not\ (?:yet|now)|wait|stop|hold\ (?:on|off)|never\ ?mind
            |(?:don't|do\ not)(?:\ do\ (?:it|that))?)(?=[.!,]|$)
    | \b(?:absolutely|definitely)\ (?:not|don't|do\ not)\b""",
    re.VERBOSE,
)


def says_yes(text: str) -> bool:
    plain = english.plain(text[:2000])
    if _NO.search(plain):
        return False
    told = [s for s in english.sentences(plain) if not s.endswith("?") or s.startswith("yes")]
    meant = [_WITHHELD.sub(" ", sentence) for sentence in told]
    if any(map(_YES.search, meant)):
        return True
    return any(map(_WEAK_YES.search, meant)) and not _SECOND_THOUGHTS.search(plain)
