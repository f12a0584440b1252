"""Which failures were put right."""

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.deeds import Deed
from agentotel.model.run import AfterFailure
from agentotel.text import english
from agentotel.text.tool_names import effect, split_words, verb, words

_PATH_WORDS = {"path", "file", "filename", "filepath"}
_MAX_OPEN_FAILURES = 20
_ERROR_WORDS = english.stems("error failed false success status message code") | english.FILLER


def unrecovered(calls: list[Call]) -> list[Call]:
    """The failed calls that no later call made good, the last one for each piece of work."""
    open_failures: dict[tuple[str, ...], Call] = {}
    for call in calls:
        if call.failed:
            open_failures[call.name, _requested_subject(call), *Deed(call).command_verbs] = call
            if len(open_failures) > _MAX_OPEN_FAILURES:
                del open_failures[next(iter(open_failures))]
        elif call.done:
            open_failures = {
                work: failed
                for work, failed in open_failures.items()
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


def may_be_unfinished(answer: Answer) -> bool:
    """Whether a turn's calls leave it in doubt that the work is done, so that its words matter."""
    if any(call.succeeded and call.writes for call in answer.calls):
        return any(call.failed for call in answer.calls)
    if any(call.failed or call.came_empty for call in answer.calls):
        return True
    offered = answer.step.tools or ()
    return any(not answer.calls or effect(spec.name, spec) == "write" for spec in offered)


def is_explained(failed: Call, answer: Answer) -> bool:
    """Whether the answer passes on the reason that the tool gave."""
    reason = english.stems(" ".join(split_words((failed.result or "")[:400])))
    reason -= english.stems(f"{failed} {answer.request}") | _ERROR_WORDS
    return len(reason & english.stems(answer.text)) * 4 >= len(reason) * 3 > 0


def fruitless(calls: list[Call]) -> list[Call]:
    """The look-ups whose latest try failed or brought nothing."""
    if not any(call.failed or call.came_empty for call in calls):
        return []
    latest = {(call.tool, call.subject): call for call in calls if not call.writes}
    return [call for call in latest.values() if call.failed or call.came_empty]


def _makes_good(success: Call, failed: Call) -> bool:
    if success.step is failed.step and not failed.context:
        return False  # Asked for together, before the failure was known.
    if verbs := Deed(failed).command_verbs:
        # `git status` does not mend a failed `git push`.
        return success.writes or not set(verbs).isdisjoint(split_words(str(success)))
    subjects = {_requested_subject(success), _requested_subject(failed)}
    if failed.writes and len(subjects - {""}) == 2:
        return False  # The user asked for both.
    if failed.writes and success.name == failed.name and success.tool != failed.tool:
        return not (failed.spec and failed.spec.namespace)  # Another system has been changed.
    if success.name == failed.name or not (Deed(failed).acts or success.writes):
        return True
    # The same file, by another tool or through a shell.
    if success.effect != "read" and any(f in (success.raw_arguments or "") for f in files(failed)):
        return True
    if not Deed(success).acts or not Deed(failed).acts:
        return failed.unknown and success.writes == failed.writes
    # Another route to the same end: `send_sms` after `send_email`.
    return (
        failed.unknown
        or (verb(failed.name) is not None and verb(success.name) == verb(failed.name))
        or (verb(failed.name) in words(success.name))
    )


def _requested_subject(call: Call) -> str:
    """Return the id that a call is about, if the user's request has it."""
    subject = str(call.subject or "")
    return subject if subject in call.thread.request else ""


def files(call: Call) -> list[str]:
    """Return the paths among a call's arguments."""
    paths = (v.value for v in call.values if _PATH_WORDS.intersection(words(v.key)[-1:]))
    return [path for path in paths if isinstance(path, str) and len(path) > 2]
