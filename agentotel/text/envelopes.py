"""Recognises the JSON envelopes in which APIs report that a call failed."""

from functools import lru_cache
from typing import Any

from agentotel.text import error_text, exit_status, structure, tool_names
from agentotel.text.patterns import regex

MAX_DEPTH = 4
# Keys are compared in lower case, without punctuation.
STATUS_KEYS = ("status", "statuscode", "httpstatus", "httpstatuscode", "code")
_ERROR_KEYS = frozenset(
    """error errormessage errormsg errorcode errordescription errortype err exception fault
    faultstring odataerror errorresponse""".split()
)
EXPLANATION_KEYS = _ERROR_KEYS | {"message", "msg", "reason", "detail", "details", "description"}
# An envelope may hold another under one of these, as gateways and HTTP clients wrap a response.
_WRAPPER_KEYS = ("result", "response", "body", "output", "structuredcontent", "meta", "status")
_ENVELOPE_KEYS = frozenset(
    """type text errors headers data content title instance requestid traceid correlationid debugid
    timestamp hint retryable retryafter documentationurl moreinfo iserror extensions errormessages
    responsemetadata jsonrpc""".split()
).union(STATUS_KEYS, EXPLANATION_KEYS - {"description"}, _WRAPPER_KEYS)
_TEXT_KEYS = ("message", "msg", "detail", "type")
SUCCESS_FLAGS = frozenset("success ok succeeded successful issuccess".split())
# A record of something that failed (a job, a payment, a line of a log) has one of these.
_RECORD_KEYS = {"id", "status", "state", "level"}
_NO_ERROR: tuple[Any, ...] = (None, False, "", "none", "None", "null", "ok", "0", [], {})
# A call can end in these states, most of which are the status codes of HTTP and gRPC.
CALL_STATES = frozenset(
    """error notfound unauthorized forbidden badrequest ratelimited unauthenticated permissiondenied
    invalidargument failedprecondition resourceexhausted deadlineexceeded unimplemented
    unprocessableentity""".split()
)
# A job or a payment can be in these states too, and is then looked up.
FAILED_STATES = frozenset({"failed", "failure", "fail", "timeout"})
_EXIT_KEYS = ("exitcode", "exitstatus", "returncode")
# Beside data of its own, only one of these or its status can make a result a failure.
_TELLING_KEYS = _ERROR_KEYS.union(
    SUCCESS_FLAGS, _EXIT_KEYS, set(STATUS_KEYS) - {"status"}, ("iserror", "object", "resourcetype")
)
_BAD_STATES = CALL_STATES | FAILED_STATES
_MAX_GRPC_CODE = 16
_PUNCTUATION = regex(r"[\W_]")


def plain(name: str) -> str:
    """Return a key or a state in one spelling."""
    lowered = name.lower()
    return lowered if lowered.isalnum() else _PUNCTUATION.sub("", lowered)


def is_set(error: Any) -> bool:
    """Whether a field that is meant for errors holds one."""
    return error not in _NO_ERROR


def state(status: Any) -> str:
    """Return a status as one word. An HTTP error may be what the tool was asked to find out."""
    if isinstance(status, str) and len(status) == 3 and status.isdecimal():
        status = int(status)
    if isinstance(status, int):
        return "failed" if 400 <= status < 600 else ""
    return plain(status[:24]) if isinstance(status, str) else ""


def reports_failure(given: Any, depth: int = 0) -> bool:
    """Whether a parsed result says that the call itself failed."""
    if not isinstance(given, dict) or depth > MAX_DEPTH:
        return False
    is_data, status_key = _read_keys(*given)
    if is_data and (status_key is None or state(given[status_key]) not in _BAD_STATES):
        return False
    fields = {plain(key): value for key, value in given.items()}
    if _declares_itself_an_error(fields):
        return True
    exit_code = next((fields[key] for key in _EXIT_KEYS if key in fields), None)
    if isinstance(exit_code, int) and "id" not in fields:
        output = fields.get("stderr") or fields.get("stdout") or fields.get("output")
        if output:
            return exit_status.means_failure(exit_code, str(output))
    own_fields = len(fields.keys() - _ENVELOPE_KEYS)
    explanations = {key for key in EXPLANATION_KEYS.intersection(fields) if is_set(fields[key])}
    is_explained = bool(explanations - {"description"}) and "id" not in fields
    states = {state(fields[key]) for key in STATUS_KEYS if key in fields}
    is_record = own_fields > 2 and not _RECORD_KEYS.isdisjoint(fields)
    if states & CALL_STATES:
        return not is_record or is_explained
    if is_record:
        return False
    if not explanations.isdisjoint(_ERROR_KEYS):
        return True
    if states & FAILED_STATES:
        return own_fields == 0 or is_explained
    return own_fields == 0 and _complains(fields, depth)


@lru_cache(256)
def _read_keys(*keys: str) -> tuple[bool, str | None]:
    """Return whether these are the keys of mere data, and which of them is its status.

    A tool's results have the same keys from one call to the next.
    """
    spelled = {plain(key): key for key in keys}
    has_own_fields = not _ENVELOPE_KEYS.issuperset(spelled)
    return has_own_fields and _TELLING_KEYS.isdisjoint(spelled), spelled.get("status")


def shows_failed_record(given: Any, tool: str) -> bool:
    """Whether a look-up worked, and found that a job, a payment or the like had failed."""
    if not isinstance(given, dict):
        return False
    fields = {plain(key): value for key, value in given.items()}
    status = fields.get("status") or fields.get("state")
    if not isinstance(status, str) or plain(status) not in FAILED_STATES:
        return False
    ids = (plain(key) for key in given if tool_names.is_id_key(key))
    return "status" in tool_names.words(tool) or not _ENVELOPE_KEYS.issuperset(ids)


def _declares_itself_an_error(fields: dict[str, Any]) -> bool:
    """Whether the fields have the mark that a protocol or a family of APIs puts on its errors."""
    for flag in SUCCESS_FLAGS.intersection(fields):
        if fields[flag] is False or fields[flag] == "false":
            return True
    match fields:
        case {"iserror": True} | {"object": "error"}:
            return True
        case {"resourcetype": "OperationOutcome", "issue": list(issues)}:  # FHIR
            severities = (issue.get("severity") for issue in issues if isinstance(issue, dict))
            return any(severity in ("error", "fatal") for severity in severities)
        case {"kind": "Status", "status": "Failure"}:  # Kubernetes
            return True
        case {"ok": 0, "errmsg": str()}:  # MongoDB
            return True
        case {"type": str(), "title": str(), "status": int(status)}:  # RFC 9457
            return state(status) == "failed" and "id" not in fields
        case {"code": str(), "data": {"status": int(status)}}:  # WordPress
            return state(status) == "failed"
        case {"code": int(code), "message": str(), "details": list()}:  # gRPC
            return 0 < code <= _MAX_GRPC_CODE
    return False


def _complains(envelope: dict[str, Any], depth: int) -> bool:
    """Whether an envelope with no data holds the text of an error, or another envelope with one."""
    data = envelope.get("data")
    # GraphQL answers a field that failed with null, beside the errors.
    if any(data.values()) if isinstance(data, dict) else data:
        return False
    if envelope.get("errors") or envelope.get("errormessages"):
        return True
    match envelope:
        case {"detail": [{"msg": _}, *_]}:  # FastAPI
            return True
        case {"detail": str(detail)} if error_text.refuses(detail):
            return True
    inner = [envelope.get(key) for key in (*_TEXT_KEYS, *_WRAPPER_KEYS)]
    match envelope.get("content"):
        case [{"text": text}]:  # MCP
            inner.append(text)
    return any(_holds_failure(value, depth + 1) for value in inner if value)


def _holds_failure(value: Any, depth: int) -> bool:
    if not isinstance(value, str):
        return reports_failure(value, depth)
    text = value.strip()
    if text.startswith("{"):
        return reports_failure(structure.parse(text), depth)
    exit_code = exit_status.read(text)
    if exit_code is not None:
        return exit_status.means_failure(exit_code, text)
    return error_text.is_error(text)
