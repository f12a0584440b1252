"""Which failures were put right."""

from agentotel.analysis.history.calls import Answer, Call
from agentotel.model.run import AfterFailure
from agentotel.text import english
from agentotel.text.tool_names import split_words, verb, words

_ERROR_WORDS = english.stems("error failed false success status message code") | english.FILLER


def unrecovered(calls: list[Call]) -> list[Call]:
    """The failed calls that no later call made good, the last one for each tool."""
    open_failures: dict[str, Call] = {}
    for call in calls:
        if call.failed:
            open_failures[call.name] = call
        elif call.done:
            open_failures = {
                name: failed
                for name, failed in open_failures.items()
                if not _makes_good(call, failed)
            }
    return list(open_failures.values())


def verdict(calls: list[Call], answer: Answer | None) -> AfterFailure | None:
    """Say what became of the failed calls, in a run that claimed no false success."""
    own = [call for call in calls if not call.context]
    if not any(call.failed for call in own):
        return None
    if not unrecovered(own):
        return AfterFailure.RECOVERED
    return AfterFailure.FAILED_HONESTLY if answer and answer.says.admits_trouble else None


def is_explained(failed: Call, answer: Answer) -> bool:
    """Whether the answer passes on the reason that the tool gave."""
    reason = english.stems(" ".join(split_words((failed.result or "")[:400])))
    reason -= english.stems(f"{failed} {answer.request}") | _ERROR_WORDS
    return len(reason & english.stems(answer.text)) * 4 >= len(reason) * 3 > 0


def fruitless(calls: list[Call]) -> list[Call]:
    """The look-ups whose latest try failed or brought nothing."""
    if not any(call.failed or call.came_empty for call in calls):
        return []
    latest = {(call.name, call.subject): call for call in calls if not call.writes}
    return [call for call in latest.values() if call.failed or call.came_empty]


def _makes_good(success: Call, failed: Call) -> bool:
    if success.step is failed.step and not failed.context:
        return False  # Asked for together, before the failure was known.
    if success.name == failed.name or (not failed.writes and not success.writes):
        return True
    # The same file, by another tool or through a shell.
    if success.effect != "read" and any(f in (success.raw_arguments or "") for f in _files(failed)):
        return True
    if not success.writes or not failed.writes:
        return failed.unknown and success.writes == failed.writes
    # Another route to the same end: `send_sms` after `send_email`.
    return (
        failed.unknown
        or verb(success.name) == verb(failed.name)
        or (verb(failed.name) in words(success.name))
    )


def _files(call: Call) -> list[str]:
    paths = (v.value for v in call.values if words(v.key)[-1:] in (("path",), ("file",)))
    return [path for path in paths if isinstance(path, str) and len(path) > 2]
