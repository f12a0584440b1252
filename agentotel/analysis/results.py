"""What a tool's result says about how the call went."""

import re
from typing import Any

from agentotel.model import jsontext

# Failures are short. A long result that mentions one is a document or a log.
_MAX_FAILURE_LENGTH = 8 * 1024
_FAILURE_TEXT = re.compile(
    r"""\W{0,4}(?:
        (?:(?:tool|api|input|validation|internal|server|execution|unexpected|fatal|mcp)\ ){0,3}
            (?:error|exception|failure|failed)
            (?:\s*[:!\]>\n-]|\.?$|\ (?:-?\d+|in|while|when|code|occurred|to|with|\w+ing)\b)
        | [\w.]+(?:error|exception)\s*[:(]
        | an?\ (?:\w+\ )?(?:error|exception)\ (?:has\ )?occurred
        | traceback\ \(most\ recent | fatal: | (?:command|request|operation)\ (?:failed|timed\ out)
        | (?:unable\ to|could\ not|couldn't|cannot)\ \w
        | (?:permission|access)\ denied
        | (?:http(?:/[\d.]+)?|status(?:\ code)?):?\ [45]\d\d\b
        | [45]\d\d:?\ (?:bad|unauthori[sz]ed|forbidden|not\ found|conflict|too\ many|internal
            |service|gateway|client\ error|server\ error)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_FAILURE_REPR = re.compile(
    r"""\{'error': (?!None|False|'')|\{.{0,200}'(?:isError': True|(?:ok|success)': False"""
    r"""|status': '(?:error|failed)')""",
    re.DOTALL,
)
_STATUS_KEYS = ("status", "status_code", "statusCode", "http_status")
_ENVELOPE_KEYS = {*_STATUS_KEYS, "code", "message", "reason", "detail", "details", "body", "text"}
_ENVELOPE_KEYS |= {"error", "errors", "headers", "data", "content", "result", "title", "type"}
_EXIT_KEYS = ("exit_code", "exitCode", "exit_status", "returncode", "return_code")
_VERDICT_KEYS = ("allowed", "approved", "permitted", "authorized", "eligible")
_TEST_COUNT = re.compile(r"\b(\d+) (?:tests? )?(passed|failed|passing|failing)\b")
_REFUSAL = re.compile(
    r"forbidden|\b403\b|permission|protected|already"
    r"|not (?:allowed|permitted|authori[sz]ed|eligible)",
    re.IGNORECASE,
)
_EMPTY = re.compile(
    r"""(?:\[\]|\{\}|\(\)|null|none|""|no\ (?:\w+\ ){0,3}(?:found|results?|matches)\b.{0,80}
    |not\ found\.?|\{["']\w+["']:\ ?\[\](?:,\ ?["']\w+["']:\ ?0)?\})?""",
    re.IGNORECASE | re.VERBOSE,
)
_NOT_FOUND = re.compile(
    r"\bnot found|\bno (?:\w+ ){0,3}(?:found|results?|match)|\bno such|(?:not|n't) exist", re.I
)
_OUTAGE = re.compile(
    r"time[d ]*out|unavailable|rate.?limit|connection|try again|\b(?:5\d\d|429)\b", re.I
)
_PENDING = re.compile(
    r"\b(?:pending|running|queued|waiting|processing|in[ _-]?progress|not (?:yet|ready|finished)"
    r"|starting|provisioning|building|deploying|scheduled|submitted)\b"
    r"|(?:creat|initiali[sz]|terminat|restart|index|sync)ing\b"
    r"|(?:done|ready|finished|completed?)\W+false"
)
# Every match of that has one of these, which are much quicker to look for.
_PENDING_CUE = re.compile(r"ing\b|queued|progress|not |scheduled|submitted|false")


def is_failure(result: str) -> bool:
    """Whether a result that was returned normally reports a failure."""
    if len(result) > _MAX_FAILURE_LENGTH:
        return False
    result = result.strip()
    if not result.startswith("{"):
        return _FAILURE_TEXT.match(result) is not None
    value = jsontext.parse(result)
    return _reports_failure(value) if isinstance(value, dict) else bool(_FAILURE_REPR.match(result))


def _reports_failure(result: dict[str, Any]) -> bool:
    if result.get("isError") is True or result.get("is_error") is True:
        return True
    if result.get("success") is False or result.get("ok") is False:
        return True
    # `grep` and `diff` answer with their exit status, and complain of nothing.
    if result.get("stderr") and any(result.get(key) for key in _EXIT_KEYS):
        return True
    # A record about something that failed (a job, a payment) has an id and fields of its own.
    if len(result.keys() - _ENVELOPE_KEYS) > (2 if "error" in result else 0):
        return False
    if result.get("error") not in (None, False, "", "none", [], {}):
        return True
    if result.get("errors") and not result.get("data"):
        return True
    return any(_is_failure_status(result.get(key)) for key in (*_STATUS_KEYS, "code"))


def _is_failure_status(status: Any) -> bool:
    if isinstance(status, int):
        return 400 <= status < 600
    return isinstance(status, str) and status.lower() in ("error", "failed", "failure", "fail")


def is_empty(result: str) -> bool:
    return len(result) < 200 and _EMPTY.fullmatch(result.strip()) is not None


def is_not_found(result: str) -> bool:
    return len(result) < 400 and _NOT_FOUND.search(result) is not None


def is_outage(result: str) -> bool:
    """Whether a failure is the service's, and says nothing of the call."""
    return _OUTAGE.search(result[:400]) is not None


def is_pending(result: str) -> bool:
    """Whether a short result says that work is still going on."""
    text = result.lower() if len(result) < 400 else ""
    return bool(_PENDING_CUE.search(text) and _PENDING.search(text))


def is_refusal(result: str) -> bool:
    """Whether a tool failed on purpose: the action is not allowed, or was done before."""
    return _REFUSAL.search(result[:400]) is not None


def allows(result: str) -> bool | None:
    """The verdict of a tool that checks whether something may be done."""
    may_tell = len(result) < 1000 and ("true" in result or "false" in result)
    value = jsontext.parse(result) if may_tell else None
    verdicts = [value.get(key) for key in _VERDICT_KEYS] if isinstance(value, dict) else []
    return next((verdict for verdict in verdicts if isinstance(verdict, bool)), None)


def tests_pass(result: str) -> bool | None:
    """By the counts with which a test runner ends its output."""
    counts = _TEST_COUNT.findall(result[-400:].replace("\\n", " "))
    return not any(n.strip("0") and how[0] == "f" for n, how in counts) if counts else None
