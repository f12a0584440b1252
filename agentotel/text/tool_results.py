"""What a tool's result says about how the call went."""

import re
from functools import lru_cache
from typing import Any

from agentotel.model import jsontext
from agentotel.model.messages import Effect
from agentotel.text import envelopes, error_text, exit_status, refusals, structure
from agentotel.text.patterns import regex

# Failures are short. A long result that mentions one is a document or a log.
_MAX_FAILURE_LENGTH = 8 * 1024
_MAX_REMEMBERED_LENGTH = 2048
# A long result is not parsed, but an envelope names its failure first.
_FAILURE_HEAD = regex(r"""\s*\{\s*"(?:error":\s*(?:"[^"]|\{\s*")|status":\s*"error")""")
# A repr is slow to parse, and one that reports a failure has one of these.
_REPR_CUE = regex(r"(?:[eE]rror\w*|detail|status\w*|code)'?[:=] ?(?!None|False)|': False|Error")

_VERDICT_KEYS = ("allowed", "approved", "permitted", "authorized", "eligible")
_REFUSAL = regex(
    r"forbidden|\b403\b|permission|protected|already|denied|declined"
    r"|not (?:allowed|approved|permitted|authori[sz]ed|eligible)",
    re.IGNORECASE,
)
_TAKEN = regex(
    r"\b(?:taken|full|booked|sold out|in use|out of stock|already exists|(?:not |un)available)\b",
    re.IGNORECASE,
)
_MAX_EMPTY_LENGTH = 400
_EMPTY = regex(
    r"""(?:\[\]|\{\}|\(\)|null|none|""|array\(\[\].*|empty\ dataframe\n(?s:.*)
    |(?:no|0)\ (?:\w+\ ){0,3}(?:found|results?|matches|rows)\b.{0,120}|(?s:.*)\(0\ rows\)
    |(?:no\ (?:se\ encontr\w+|matching|relevant)|nothing|keine|aucune?|nenhuma?)\b
        \ ?(?:[\w'"]+\ ){0,4}[^\W\d]+\.?
    |[^\n{\[]{0,12}(?:未找到|没有找到|沒有找到|見つかりません)[^\n]{0,20}
    |(?:[\w'"#@.-]+\ ){0,5}not\ found\.?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_RESULTS_KEYS = set("results items hits data rows documents matches records entries value".split())
_NOT_FOUND = regex(
    r"\bnot[ _]?found|\bno (?:\w+ ){0,3}(?:found|results?|match)|\bno such|(?:not|n't) exist", re.I
)
_OUTAGE = regex(
    r"time[d ]*out|unavailable|rate.?limit|connection|try again|\b(?:5\d\d|429)\b", re.I
)


def is_failure(result: str) -> bool:
    """Whether a result that was returned normally reports a failure, whichever tool gave it."""
    if len(result) <= _MAX_REMEMBERED_LENGTH:
        return _is_short_failure(result)
    return _is_failure(result)


@lru_cache(maxsize=256)
def _is_short_failure(result: str) -> bool:
    """A result is judged for its span, for the rules, and again in each later turn's history."""
    return _is_failure(result)


def _is_failure(result: str) -> bool:
    is_long = len(result) > _MAX_FAILURE_LENGTH
    if not is_long:
        result = result.strip()
    if not is_long and result.startswith(("{", "meta=")):
        is_json = result.startswith('{"') or result[1:2].isspace()
        may_tell = is_json or _REPR_CUE.search(result)
        return bool(may_tell) and envelopes.reports_failure(structure.parse(result))
    status = exit_status.read(result)
    if status is not None:
        return exit_status.means_failure(status, result)
    if is_long:
        return _FAILURE_HEAD.match(result) is not None
    return error_text.is_error(result)


def call_failed(result: str, tool: str, arguments: str, effect: Effect | None) -> bool:
    """Whether a result reports a failure, given what the tool was asked to do."""
    if is_failure(result):
        if effect != "read" or not result.startswith("{") or is_not_found(result):
            return True
        return not envelopes.shows_failed_record(structure.parse(result), tool)
    if effect == "write":
        return refusals.write_was_refused(result, tool, arguments)
    return effect is None and refusals.is_bare_refusal(result, tool, arguments)


def failure_is_in_doubt(result: str, tool: str, arguments: str) -> bool:
    """Whether only an unsure reading of its wording makes a write's result a failure."""
    is_sure = is_failure(result) or refusals.write_was_refused(result, tool, arguments, surely=True)
    return not is_sure and refusals.write_was_refused(result, tool, arguments)


def is_empty(result: str) -> bool:
    """Whether a result says that there is nothing."""
    if len(result) > _MAX_EMPTY_LENGTH:
        return False
    if _EMPTY.fullmatch(result.strip()):
        return True
    return "[]" in result and _is_empty_page(structure.parse(result.strip()))


def _is_empty_page(page: Any) -> bool:
    """Whether an envelope's list of results is empty. A record's empty list of tags is not one."""
    if not isinstance(page, dict) or "id" in page:
        return False
    lists = {key: value for key, value in page.items() if isinstance(value, list)}
    lists.pop("columns", None)
    if not lists:
        return len(page) == 1 and _is_empty_page(*page.values())
    others = [value for key, value in page.items() if key not in lists]
    has_results_key = not _RESULTS_KEYS.isdisjoint(map(str.lower, lists))
    only_counts = all(value in (0, None, True) for value in others)
    return not any(lists.values()) and (has_results_key or only_counts)


def is_not_found(result: str) -> bool:
    return len(result) < 400 and _NOT_FOUND.search(result) is not None


def is_outage(result: str) -> bool:
    """Whether a failure is the service's, and says nothing of the call."""
    return _OUTAGE.search(result[:400]) is not None


def is_refusal(result: str) -> bool:
    """Whether a tool failed on purpose: the action is not allowed, or was done before."""
    return _REFUSAL.search(result[:400]) is not None


def is_taken(result: str) -> bool:
    """Whether a call was sound, and the slot, name or item that it asked for is not to be had."""
    return _TAKEN.search(result[:400]) is not None


def allows(result: str) -> bool | None:
    """The verdict of a tool that checks whether something may be done."""
    may_tell = len(result) < 1000 and ("true" in result or "false" in result)
    value = jsontext.parse(result) if may_tell else None
    verdicts = [value.get(key) for key in _VERDICT_KEYS] if isinstance(value, dict) else []
    return next((verdict for verdict in verdicts if isinstance(verdict, bool)), None)
