"""Tells, by their shape, results that bring nothing new from those that report work going on."""

import re
from collections import Counter

from agentotel.text import english, exit_status, fields, structure, tool_names
from agentotel.text.patterns import regex

_MAX_COMPARED = 64 * 1024
_MAX_FIELDS = 2000
_MAX_NONCES = 4
_MAX_LENGTH_CHANGE = 64
# Random ids, times of day and durations, which change though nothing else does.
_NONCE = regex(
    r"(\b[\da-f]{8}-[\da-f-]{27}\b|(?<![^\W_])(?=(?:[a-z]*\d){2})(?=\d*[a-z])[a-z\d]{8,64}\b"
    r"|\d\d:\d\d:\d\d(?:\.\d+)?|(?<=\dT)\d\d:\d\d|\b1\d{9}(?:\d{3}|\.\d+)?\b|\b\d+(?:\.\d+)? ?m?s\b"
    r"""|(?<=_ms["']:) ?[\d.]+|(?:request|trace)[ _-]?id\W{1,4}[\w-]+)""",
    re.IGNORECASE,
)
# The names of fields that are about the request, and not about what it found.
_BOOKKEEPING = regex(
    r"(?:^|\b(?:x|client) )(?:request|req|trace|span|correlation) id$|\bidempotency\b|\bnonce$"
    r"|^(?:response metadata|headers|took|timestamp)$|\b(?:latency|elapsed)\b| ms$"
    r"|^(?:response|query|search|processing|execution) time$"
)
_RANKING = regex(r"\b(?:score|similarity|relevance|rank|position)$")
_MIN_CONTENT = 24
_MAX_REPORT_LENGTH = 400
_MAX_REPORT_FIELDS = 4
_MAX_BARE_WORDS = 8
_STATE = regex(r"""(?:status|state|phase)["']?\s?[:=]\s?["']?([\w -]{1,30})""", re.IGNORECASE)
_GOING_ON = regex(
    r"\w{3}(?<!th)ing\b|queued|scheduled|submitted|progress|\bnot (?:yet|ready)", re.IGNORECASE
)
_PARTICIPLE = regex(r"""(?<!not )\b\w{3,}ed\b(?!["']?:)""", re.IGNORECASE)
_NOT_THERE_YET = regex(
    r"""(?:done|ready|finished|completed?)\W+false|progress\W+(?:0\.\d|\d\d?\b)""", re.IGNORECASE
)
_SAYS_NOTHING = english.stems("ok okay done success successful successfully true null none status")


def are_alike(first: str, second: str, tool: str = "", ranked: bool = False) -> bool:
    """Whether two results of a tool are the same, apart from nonces and facts about the request.

    `ranked` results are a search's hits, whose order and scores change with the wording.
    """
    if first == second:
        return True
    if abs(len(first) - len(second)) > _MAX_LENGTH_CHANGE or len(first) > _MAX_COMPARED:
        return False
    first_fields = fields.read(first) if first.startswith(("{", "[")) else []
    if not 1 < len(first_fields) < _MAX_FIELDS:
        return _are_alike_texts(first, second)
    content = _content(first_fields, tool, ranked)
    if sum(len(name) + len(text) for name, text in content) < _MIN_CONTENT:
        return False
    other = _content(fields.read(second), tool, ranked)
    return Counter(content) == Counter(other) if ranked else content == other


def is_bookkeeping(name: str) -> bool:
    """Whether a field or an argument only identifies or times a request."""
    return _BOOKKEEPING.search(" ".join(tool_names.words(name))) is not None


def _content(found: list[fields.Field], tool: str, ranked: bool) -> list[tuple[str, str]]:
    """Return the names and values that tell the agent something."""
    content = []
    for field in found:
        words = tool_names.words(field.name)
        is_in_a_list = any(isinstance(part, int) for part in field.path)
        is_sought = not set(tool_names.words(tool)).isdisjoint(words[-1:])
        if is_in_a_list and ranked and _RANKING.search(" ".join(words)):
            continue
        if is_in_a_list or is_sought:
            # A row with another id or time is another row.
            content.append((field.name, field.text))
        elif not any(is_bookkeeping(str(part)) for part in field.path):
            text = field.text if field.is_key else _NONCE.sub("", field.text, count=_MAX_NONCES)
            content.append((field.name, text))
    return content


def _are_alike_texts(first: str, second: str) -> bool:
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
