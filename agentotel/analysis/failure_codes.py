"""Gives failed calls and findings a cause that holds no content."""

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.history.sources import Origin, contains, fold
from agentotel.model.finding import Kind
from agentotel.model.step import Step
from agentotel.text import error_codes

_PROMPTS = (Origin.USER, Origin.SYSTEM, Origin.TRUSTED, Origin.EARLIER_REPLY, Origin.DOCUMENT)
# These findings follow from a failure of their tool, though they stand at a later step.
_AFTER_FAILURE = (Kind.RECOVERY_LOOP, Kind.PREMATURE_TERMINATION, Kind.HANDOFF_FAILURE)
_RECENT_CALLS = 50
# A longer run is not searched, to keep the cost of a step flat, so no token passes for a code.
_MAX_ARGUMENTS_READ = 500


def of_step(step: Step, history: History | None) -> str | None:
    """Return the code of a failed step. With no history, no token can be shown to be a code."""
    return _code(step.error, step.output, step.input, history)


def of_finding(kind: Kind, at: Step | Call, tool: str | None, history: History) -> str | None:
    """Return the code of the failure that a finding is about, if it is about one."""
    if isinstance(at, Call) and at.failed:
        return _of_call(at, history)
    if isinstance(at, Step) and at.error:
        return at.error_code or of_step(at, None)
    if kind not in _AFTER_FAILURE:
        return None
    calls = history.calls_to.get(tool or "", [])[-_RECENT_CALLS:]
    failed = [call for call in calls if call.failed]
    if kind is Kind.RECOVERY_LOOP and isinstance(at, Call):
        failed = [call for call in failed if call.signature == at.signature]
    return _of_call(failed[-1], history) if failed else None


def _of_call(call: Call, history: History) -> str | None:
    span = call.execution
    if span and span.error and span.run_id:
        return span.error_code or error_codes.of_exception(span.error)  # The SDK has decided.
    return _code(span.error if span else None, call.result, call.raw_arguments, history)


def _code(
    error: str | None, result: str | None, arguments: str | None, history: History | None
) -> str | None:
    if error and (raised := error_codes.of_exception(error)):
        return raised
    if not result:
        return None
    if history:
        for token in error_codes.tokens_in(result):
            is_withheld = history.is_withheld and history.is_withheld(token)
            if not (is_withheld or _is_content(token.lower(), arguments or "", history)):
                return token
    return error_codes.status_in(result)


def _is_content(token: str, arguments: str, history: History) -> bool:
    """Whether a prompt, an argument or a successful result of the run has the token."""
    if len(history.calls) > _MAX_ARGUMENTS_READ or contains(fold(arguments), token):
        return True
    for source in history.sources.holding(token, len(history.sources)):
        if source.origin in _PROMPTS or (source.call and source.call.succeeded):
            return True
    return any(contains(fold(call.raw_arguments or ""), token) for call in history.calls)
