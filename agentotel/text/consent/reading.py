"""Whether a user's message consents to what the agent proposed.

A message is not searched for a yes. Every word of it must be accounted for: as a yes, as courtesy,
or as a repeat of the proposal. So a wording that we do not know is never taken for consent.
"""

import re
from collections.abc import Iterator
from enum import IntEnum

from agentotel.text import english
from agentotel.text.consent import phrases
from agentotel.text.consent.phrases import Words
from agentotel.text.consent.proposals import Proposal
from agentotel.text.patterns import regex

_MAX_LENGTH = 1000
_MAX_CLAUSE = 60
_MAX_PHRASE = 12
_RHETORICAL = regex(r"(?<=\W)why not\?\s*$", re.IGNORECASE)
_DOUBT = regex(
    r"""[?\uff1f¿؟]  # A question.
    | … | \.\. | \b(?:and|(?<!do\ )(?<!it\ )so|well)\W*$  # A message that trails off.
    | \b(?:yeah|sure)\W+(?:yeah|right)\b | \boh\W+(?:great|perfect|fine)\b  # Sarcasm.
    | \bjust\ (?:great|perfect|wonderful)\b
    # An acknowledgement, which only says that the message has arrived.
    | ^\W*(?:ok|okay|alright|fine)\W+
      (?:i\ see|got\ it|understood|i\ understand|that.?s\ all)\W*(?:thanks|thank\ you)?\W*$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_OBJECTION = regex(
    r"^[^.!\n]*(?:n't\b|\b(?:no|nah|not|never|dont|but|wait|stop|hold|think|unless|until)\b)"
)


class _Reading(IntEnum):
    OTHER = 0
    NEUTRAL = 1
    YES = 2


def consents(reply: str, proposal: Proposal) -> bool:
    reply = _RHETORICAL.sub("why not", reply[: _MAX_LENGTH + 1])
    if len(reply) >= _MAX_LENGTH - 1 or _DOUBT.search(reply):
        return False
    clauses = phrases.clauses(reply)
    readings = {_read(clause, proposal) for clause in clauses}
    if _Reading.OTHER in readings or _Reading.YES not in readings:
        return False
    if proposal.is_seen and not proposal.proposes:
        return False
    return not (proposal.is_narrowed_by(clauses) or proposal.has_other_currency(reply))


def may_consent(reply: str, proposal: Proposal) -> bool:
    """Whether a reply holds a plain yes and no objection, among words that we cannot judge."""
    if (proposal.is_seen and not proposal.proposes) or _OBJECTION.search(english.plain(reply)):
        return False
    statements = (s for s in english.sentences(reply[:_MAX_LENGTH]) if not _DOUBT.search(s))
    clauses = (clause for statement in statements for clause in phrases.clauses(statement))
    return any(_read(clause, proposal) is _Reading.YES for clause in clauses)


def mentions_yes(text: str) -> bool:
    """Whether some clause opens with a yes, whatever else the text says. This is not consent."""
    for clause in phrases.clauses(text[:_MAX_LENGTH]):
        starts = {0, *_ends(clause, 0, phrases.COURTESY), *_ends(clause, 0, phrases.LEAD_IN)}
        if clause in phrases.YES_ALONE or any(any(_ends(clause, at, phrases.YES)) for at in starts):
            return True
    return False


def _read(clause: Words, proposal: Proposal) -> _Reading:
    """Reads a clause from its end: `rest[n]` is what the words from the nth on amount to."""
    if clause in phrases.YES_ALONE:
        return _Reading.YES
    if len(clause) > _MAX_CLAUSE:
        return _Reading.OTHER
    rest = {len(clause): _Reading.NEUTRAL}
    for at in reversed(range(len(clause))):
        found = [_read_repeat(clause, at, proposal)]
        found += [rest[end] for end in _ends(clause, at, phrases.COURTESY)]
        found += [_Reading.YES for end in _ends(clause, at, phrases.YES) if rest[end]]
        found += [rest[end] for end in _ends(clause, at, phrases.LEAD_IN) if end < len(clause)]
        rest[at] = max(found)
    return rest[0]


def _read_repeat(clause: Words, at: int, proposal: Proposal) -> _Reading:
    """Reads the end of a clause as the proposal said again, as in "refund the order"."""
    for end in _ends(clause, at, phrases.YES_TO):
        if clause[end:] and proposal.is_repeated_by(clause[end:]):
            return _Reading.YES
    if proposal.is_instruction(clause[at]) and proposal.is_repeated_by(clause[at:]):
        return _Reading.YES
    # In "I want the refund" and "process the refund", the action is a noun.
    names_action = proposal.is_instruction(next((w for w in clause[::-1] if w != "please"), ""))
    for end in _ends(clause, at, phrases.WISH):
        if names_action and clause[end:] and proposal.is_repeated_by(clause[end:]):
            return _Reading.YES
    if clause[at + 1 :] and proposal.is_step(clause[at]) and proposal.is_repeated_by(clause[at:]):
        return _Reading.NEUTRAL
    # "The refund is fine" agrees, but "the order is fine" may decline.
    subject = clause[at:-2]
    if subject and clause[-2:] in phrases.IS_GOOD:
        is_proposed = proposal.is_instruction(subject[-1]) or subject[-1][-1].isdigit()
        if is_proposed and proposal.is_repeated_by(subject):
            return _Reading.NEUTRAL
    return _Reading.OTHER


def _ends(clause: Words, start: int, known: frozenset[Words]) -> Iterator[int]:
    """Where each known phrase that begins at `start` ends."""
    last = min(len(clause), start + _MAX_PHRASE)
    return (end for end in range(start + 1, last + 1) if clause[start:end] in known)
