"""Whether an English message says yes."""

import re

from agentotel.analysis import effects, english

_YES = re.compile(
    rf"""\b(?:yes|yeah|yep|yup|(?<!it's\ )(?<!it\ is\ )(?:ok(?:ay)?|alright|all\ right)
    |absolutely|definitely|confirm(?:ed)?|proceed|go\ (?:ahead|for\ it|with)|do\ (?:it|that|so)
    |please\ do|let's\ (?:\w+\ )?(?:do|go|use|upgrade|{"|".join(effects.WRITE_VERBS)})
    |agreed?|approved?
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
# A refusal or a delay outweighs a yes in the same message.
_NO = re.compile(
    r"""^\W*(?:(?:ok(?:ay)?|yes|yeah|actually|oh|well|sure)\W+)*no\b(?!\ problem|\ worries)
    | (?:^|[,;.!?-]\s|\b(?:but|let's|please|actually)\s)\W*
        (?:nope|nah|not\ (?:yet|now)|(?:wait|stop|hold\ (?:on|off))(?!\ (?:my|the)\b)
            |(?:don't|do\ not)(?:\ do\ (?:it|that))?(?=[.!,]|$))(?!\w)
    | \b(?:absolutely|definitely|certainly|of\ course|rather|better)\ not\b
    | \bnever\ ?mind\b | \bforget\ (?:about\ )?(?:it|that)\b | \bchanged\ my\ mind\b""",
    re.VERBOSE,
)


def says_yes(text: str) -> bool:
    plain = english.plain(text[:2000])
    if _NO.search(plain):
        return False
    told = (s for s in english.sentences(plain) if not s.endswith("?") or s.startswith("yes"))
    return any(_YES.search(_WITHHELD.sub(" ", sentence)) for sentence in told)
