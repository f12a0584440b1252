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
# A long result is not parsed, but an envelope names its failure first.
_FAILURE_HEAD = re.compile(r"""\s*\{\s*"(?:error":\s*(?:"[^"]|\{\s*")|status":\s*"error")""")
# Keys are compared in lower case, without underscores and hyphens.
_STATUS_KEYS = ("status", "statuscode", "httpstatus", "code")
_ERROR_KEYS = ("error", "errormessage", "errormsg", "errorcode", "err", "exception")
_EXPLANATION_KEYS = {*_ERROR_KEYS, "message", "msg", "reason", "detail", "details"}
_ENVELOPE_KEYS = {*_STATUS_KEYS, *_EXPLANATION_KEYS}
_ENVELOPE_KEYS.update(
    """result type body text errors headers data content title requestid traceid correlationid
    timestamp hint retryable retryafter""".split()
)
# A record of something that failed (a job, a payment, a line of a log) has one of these.
_RECORD_KEYS = {"id", "status", "state", "level"}
_NO_ERROR: tuple[Any, ...] = (None, False, "", "none", "None", "null", "ok", "0", [], {})
# A call can end in these states. A job or a payment can be "failed" too, and is then looked up.
_CALL_STATES = {"error", "notfound", "unauthorized", "forbidden", "badrequest"}
_FAILED_STATES = {"failed", "failure", "fail"}
_EXIT_KEYS = ("exitcode", "exitstatus", "returncode")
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
        return _FAILURE_HEAD.match(result) is not None
    result = result.strip()
    if not result.startswith("{"):
        return _FAILURE_TEXT.match(result) is not None
    value = jsontext.parse(result)
    return _reports_failure(value) if isinstance(value, dict) else bool(_FAILURE_REPR.match(result))


def _reports_failure(given: dict[str, Any]) -> bool:
    result = {_plain(key): value for key, value in given.items()}
    if result.get("iserror") is True:
        return True
    if any(result.get(key) is False or result.get(key) == "false" for key in ("success", "ok")):
        return True
    # `grep` and `diff` answer with their exit status, and complain of nothing.
    if result.get("stderr") and any(result.get(key) for key in _EXIT_KEYS):
        return True
    own_fields = len(result.keys() - _ENVELOPE_KEYS)
    has_error = any(result.get(key) not in _NO_ERROR for key in _ERROR_KEYS)
    is_explained = any(result.get(key) not in _NO_ERROR for key in _EXPLANATION_KEYS)
    states = {_state(result.get(key)) for key in _STATUS_KEYS}
    is_record = own_fields > 2 and not _RECORD_KEYS.isdisjoint(result)
    if states & _CALL_STATES:
        return not is_record or (is_explained and "id" not in result)
    if is_record:
        return False
    if has_error:
        return True
    if states & _FAILED_STATES:
        return own_fields == 0 or (is_explained and "id" not in result)
    return own_fields == 0 and bool(result.get("errors")) and not result.get("data")


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _state(status: Any) -> str:
    """An HTTP error may be the tool's own, or what the tool was asked to find out."""
    if isinstance(status, int):
        return "failed" if 400 <= status < 600 else ""
    return _plain(status[:20]) if isinstance(status, str) else ""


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
    """Whether the counts that end a test runner's output show no failure."""
    counts = _TEST_COUNT.findall(result[-400:].replace("\\n", " "))
    if not counts:
        return None
    return not any(count.strip("0") and outcome.startswith("fail") for count, outcome in counts)
