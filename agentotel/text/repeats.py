"""Tells, by their shape, results that bring nothing new from those that report work going on."""

import re

from agentotel.text import english, exit_status, structure, tool_names

_MAX_COMPARED = 64 * 1024
_MAX_NONCES = 4
# Random ids, times of day and durations, which change though nothing else does.
_NONCE = re.compile(
    r"(\b[\da-f]{8}-[\da-f-]{27}\b|(?<![^\W_])(?=(?:[a-z]*\d){2})(?=\d*[a-z])[a-z\d]{8,64}\b"
    r"|\d\d:\d\d:\d\d(?:\.\d+)?|\b1\d{9}(?:\d{3}|\.\d+)?\b|\b\d+(?:\.\d+)? ?m?s\b"
    r"""|(?<=_ms["']:) ?[\d.]+|(?<=request_id["']:) ?["'][\w-]+)""",
    re.IGNORECASE,
)
_MIN_CONTENT = 24
_MAX_REPORT_LENGTH = 400
_MAX_REPORT_FIELDS = 4
_MAX_BARE_WORDS = 8
_STATE = re.compile(r"""(?:status|state|phase)["']?\s?[:=]\s?["']?([\w -]{1,30})""", re.IGNORECASE)
_GOING_ON = re.compile(
    r"\w{3}(?<!th)ing\b|queued|scheduled|submitted|progress|\bnot (?:yet|ready)", re.IGNORECASE
)
_PARTICIPLE = re.compile(r"""(?<!not )\b\w{3,}ed\b(?!["']?:)""", re.IGNORECASE)
_NOT_THERE_YET = re.compile(
    r"""(?:done|ready|finished|completed?)\W+false|progress\W+(?:0\.\d|\d\d?\b)""", re.IGNORECASE
)
_SAYS_NOTHING = english.stems("ok okay done success successful successfully true null none status")


def are_alike(first: str, second: str) -> bool:
    """Whether two results are the same, apart from a few nonces."""
    if first == second:
        return True
    if abs(len(first) - len(second)) > 8 or len(first) > _MAX_COMPARED:
        return False
    # Splitting on a group gives the content at even places, and the nonces at odd ones.
    first_parts = _NONCE.split(first)
    second_parts = _NONCE.split(second)
    content = first_parts[::2]
    if content != second_parts[::2] or sum(map(len, content)) < _MIN_CONTENT:
        return False
    return len(set(first_parts[1::2]) - set(second_parts[1::2])) <= _MAX_NONCES


def may_be_interim(result: str) -> bool:
    """Whether a result is only a state or a remark, with no -ed word as final states have."""
    is_remark = len(result) <= _MAX_REPORT_LENGTH and result[:1].isalpha()
    return (is_remark or _is_status_report(result)) and not _PARTICIPLE.search(result)


def is_unfinished(result: str) -> bool:
    """Whether a result has the form of work going on, such as a state that ends in -ing."""
    if exit_status.is_still_running(result):
        return True
    head = result[:_MAX_REPORT_LENGTH]
    if state := _STATE.search(head):
        return bool(_GOING_ON.search(state[1]) or _NOT_THERE_YET.search(head))
    if _NOT_THERE_YET.search(head):
        return True
    return _is_status_report(result) and _GOING_ON.search(result) is not None


def only_acknowledges(result: str, request: str) -> bool:
    """Whether a result only repeats its call, as "Scrolled down" does, and so shows no effect."""
    if len(result) > 80:
        return False
    asked = english.stems(" ".join(tool_names.split_words(request[:200])))
    return english.stems(result) <= asked | _SAYS_NOTHING | english.FILLER


def _is_status_report(result: str) -> bool:
    """Whether a result is no more than a state: a few words, or a few fields around a status."""
    if len(result) > _MAX_REPORT_LENGTH:
        return False
    value = structure.parse(result.partition("\n")[0])
    if isinstance(value, dict):
        return len(value) <= _MAX_REPORT_FIELDS and _STATE.search(result) is not None
    return isinstance(value, str) and len(result.split()) <= _MAX_BARE_WORDS
