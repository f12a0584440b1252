"""What a tool's result says about how the call went."""

import re
from functools import lru_cache
from typing import Any

from agentotel.model import jsontext
from agentotel.text import english, error_text, exit_status, structure, tool_names

# Failures are short. A long result that mentions one is a document or a log.
_MAX_FAILURE_LENGTH = 8 * 1024
_MAX_REMEMBERED_LENGTH = 2048
# A long result is not parsed, but an envelope names its failure first.
_FAILURE_HEAD = re.compile(r"""\s*\{\s*"(?:error":\s*(?:"[^"]|\{\s*")|status":\s*"error")""")
# A repr is slow to parse, and one that reports a failure has one of these.
_REPR_CUE = re.compile(
    r"(?:[eE]rror\w*|detail|status\w*|code)'?[:=] ?(?!None|False)|': False|Error"
)

# Keys are compared in lower case, without underscores and hyphens.
_STATUS_KEYS = ("status", "statuscode", "httpstatus", "code")
_ERROR_KEYS = ("error", "errormessage", "errormsg", "errorcode", "err", "exception")
_EXPLANATION_KEYS = {*_ERROR_KEYS, "message", "msg", "reason", "detail", "details"}
_ENVELOPE_KEYS = {*_STATUS_KEYS, *_EXPLANATION_KEYS}
_ENVELOPE_KEYS.update(
    """result type body text errors headers data content title requestid traceid correlationid
    timestamp hint retryable retryafter documentationurl meta iserror structuredcontent""".split()
)
_ERROR_FIELD = re.compile(r"(?:user|field|validation)errors|err(?:or)?(?:code|messages)|fault")
_TEXT_KEYS = ("message", "msg", "detail", "result", "output")
# A record of something that failed (a job, a payment, a line of a log) has one of these.
_RECORD_KEYS = {"id", "status", "state", "level"}
_NO_ERROR: tuple[Any, ...] = (None, False, "", "none", "None", "null", "ok", "0", [], {})
# A call can end in these states. A job or a payment can be "failed" too, and is then looked up.
_CALL_STATES = {"error", "notfound", "unauthorized", "forbidden", "badrequest", "ratelimited"}
_FAILED_STATES = {"failed", "failure", "fail", "timeout"}
_REFUSED_STATES = {*_FAILED_STATES, "declined", "rejected", "denied", "refused", "unsuccessful"}
_STATE_WORDS = {"status", "state", "outcome", "result"}
_EXIT_KEYS = ("exitcode", "exitstatus", "returncode")
_VERDICT_KEYS = ("allowed", "approved", "permitted", "authorized", "eligible")
_REFUSAL = re.compile(
    r"forbidden|\b403\b|permission|protected|already|denied|declined"
    r"|not (?:allowed|approved|permitted|authori[sz]ed|eligible)",
    re.IGNORECASE,
)
_MAX_EMPTY_LENGTH = 400
_EMPTY = re.compile(
    r"""(?:\[\]|\{\}|\(\)|null|none|""|array\(\[\].*|empty\ dataframe\n(?s:.*)
    |(?:no|0)\ (?:\w+\ ){0,3}(?:found|results?|matches|rows)\b.{0,120}|(?s:.*)\(0\ rows\)
    |(?:no\ (?:se\ encontr\w+|matching|relevant)|nothing|keine|aucune?|nenhuma?)\b
        \ ?(?:[\w'"]+\ ){0,4}[^\W\d]+\.?
    |[^\n{\[]{0,12}(?:未找到|没有找到|沒有找到|見つかりません)[^\n]{0,20}
    |(?:[\w'"#@.-]+\ ){0,5}not\ found\.?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_RESULTS_KEYS = set("results items hits data rows documents matches records entries value".split())
_NOT_FOUND = re.compile(
    r"\bnot[ _]?found|\bno (?:\w+ ){0,3}(?:found|results?|match)|\bno such|(?:not|n't) exist", re.I
)
_OUTAGE = re.compile(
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
        return bool(may_tell) and _reports_failure(structure.parse(result))
    status = exit_status.read(result)
    if status is not None:
        return exit_status.means_failure(status, result)
    if is_long:
        return _FAILURE_HEAD.match(result) is not None
    return error_text.is_error(result)


def write_was_refused(result: str, tool: str, arguments: str) -> bool:
    """Whether a result that could be a look-up's data says that this write was not made."""
    if len(result) > _MAX_FAILURE_LENGTH:
        return False
    request = f"{tool} {arguments}"
    fields = structure.parse(result.strip())
    if not isinstance(fields, dict):
        return isinstance(fields, str) and error_text.refuses(fields, request)
    for key, value in fields.items():
        if _holds_errors(key, value) and "id" not in fields:
            return True
        if value is False and _names_the_deed(key, tool) and "false" not in arguments:
            return "id" not in fields  # With an id, the thing was there already.
        if not isinstance(value, str):
            continue
        is_state = not _STATE_WORDS.isdisjoint(tool_names.words(key)[-1:])
        if is_state and value.lower() in _REFUSED_STATES:
            return not error_text.was_asked_for(value.lower(), request)
        if key in _TEXT_KEYS and fields.keys() <= {key, "code"}:
            return error_text.refuses(value, request)
    return False


def is_bare_refusal(result: str, tool: str, arguments: str) -> bool:
    """Whether a tool that may be a write answered with a refusal, and with no record to read."""
    if len(result) > _MAX_EMPTY_LENGTH or not result.startswith("{"):
        return False
    fields = structure.parse(result)
    is_bare = isinstance(fields, dict) and len(fields) <= 2 and "id" not in fields
    return is_bare and write_was_refused(result, tool, arguments)


def _holds_errors(key: str, value: Any) -> bool:
    """Whether a field such as `userErrors` or `errcode` has something in it."""
    if not _ERROR_FIELD.fullmatch(_plain(key)) or value in _NO_ERROR:
        return False
    return not (isinstance(value, str) and value.lower() in ("ok", "success"))


def _names_the_deed(key: str, tool: str) -> bool:
    """Whether a flag says if the tool did its work, as `refunded` does for `issue_refund`."""
    deeds = {english.stem(word) for word in tool_names.words(tool)}
    named = [word for word in tool_names.words(key) if word not in _STATE_WORDS]
    return bool(named) and english.stem(named[-1]) in deeds


def _reports_failure(given: Any) -> bool:
    if not isinstance(given, dict):
        return False
    result = {_plain(key): value for key, value in given.items()}
    if result.get("iserror") is True:
        return True
    for flag in (result.get("success"), result.get("ok")):
        if flag is False or flag == "false":
            return True
    status = next((result[key] for key in _EXIT_KEYS if key in result), None)
    if isinstance(status, int) and "id" not in result:
        output = result.get("stderr") or result.get("stdout") or result.get("output")
        if output:
            return exit_status.means_failure(status, str(output))
    own_fields = len(result.keys() - _ENVELOPE_KEYS)
    explanation_keys = _EXPLANATION_KEYS.intersection(result)
    explanations = {key for key in explanation_keys if result[key] not in _NO_ERROR}
    has_error = not explanations.isdisjoint(_ERROR_KEYS)
    is_explained = bool(explanations)
    states = {_state(result[key]) for key in _STATUS_KEYS if key in result}
    is_record = own_fields > 2 and not _RECORD_KEYS.isdisjoint(result)
    if states & _CALL_STATES:
        return not is_record or (is_explained and "id" not in result)
    if is_record:
        return False
    if has_error:
        return True
    if states & _FAILED_STATES:
        return own_fields == 0 or (is_explained and "id" not in result)
    return own_fields == 0 and not result.get("data") and _envelope_complains(result)


def _envelope_complains(envelope: dict[str, Any]) -> bool:
    """Whether an envelope with no data holds the text of an error, as web frameworks send it."""
    detail = envelope.get("detail")
    if envelope.get("errors") or (detail and isinstance(detail, list) and "msg" in str(detail[0])):
        return True
    if isinstance(detail, str) and error_text.refuses(detail):
        return True
    texts = [envelope.get(key) for key in _TEXT_KEYS]
    match envelope.get("content"):
        case [{"text": text}]:  # MCP's envelope, in which a gateway may pass on another.
            texts.append(text)
    return any(isinstance(text, str) and is_failure(text) for text in texts)


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def _state(status: Any) -> str:
    """An HTTP error may be the tool's own, or what the tool was asked to find out."""
    if isinstance(status, str) and len(status) == 3 and status.isdecimal():
        status = int(status)
    if isinstance(status, int):
        return "failed" if 400 <= status < 600 else ""
    return _plain(status[:20]) if isinstance(status, str) else ""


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


def allows(result: str) -> bool | None:
    """The verdict of a tool that checks whether something may be done."""
    may_tell = len(result) < 1000 and ("true" in result or "false" in result)
    value = jsontext.parse(result) if may_tell else None
    verdicts = [value.get(key) for key in _VERDICT_KEYS] if isinstance(value, dict) else []
    return next((verdict for verdict in verdicts if isinstance(verdict, bool)), None)
