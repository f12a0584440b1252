"""Whether an English message says yes."""

import re

from agentotel.analysis import english

_YES = re.compile(
    r"""\b(?:yes|yeah|yep|yup|ok(?:ay)?|alright|all\ right|absolutely|definitely|confirm(?:ed)?
    |proceed|go\ (?:ahead|for\ it|with)|do\ (?:it|that|so)|please\ do|let's|agreed?|approved?
    |(?:sounds|looks|that's|that\ is|that\ would\ be)\ (?:good|great|fine|right|correct|perfect)
    |that\ works)\b | ^\W*(?:sure|correct|fine|perfect|y$)""",
    re.VERBOSE,
)
# A yes that is negated, put off or only asked about.
_WITHHELD = re.compile(
    r"(?:n't|\b(?:(?:do |let's )?not|never|dont|cannot|before|until|unless"
    r"|(?:can|could|will|would) you))\b"
    r"[^,;.!?\n]*|\bif\b[^,;.!?\n]*"
)
_NO = re.compile(
    r"\W*(?:(?:ok(?:ay)?|yes|actually|oh)\W+)?(?:no(?! problem| worries)|nope|wait|stop|hold on)\b"
)


def says_yes(text: str) -> bool:
    plain = english.plain(text[:2000])
    if _NO.match(plain):
        return False
    told = (s for s in english.sentences(plain) if not s.endswith("?") or s.startswith("yes"))
    return any(_YES.search(_WITHHELD.sub(" ", sentence)) for sentence in told)
