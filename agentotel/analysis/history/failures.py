"""Which failures were put right."""

import re

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.deeds import Deed
from agentotel.analysis.history.sources import contains
from agentotel.model.run import AfterFailure
from agentotel.text import actions, english, tool_results
from agentotel.text.patterns import regex
from agentotel.text.replies import Action
from agentotel.text.tool_names import effect, split_words, verb, words

_PATH_WORDS = {"path", "file", "filename", "filepath"}
_MAX_OPEN_FAILURES = 20
_MAX_RESULT = 4000
_ALTERNATIVE = regex(r"\b(?:or|if|otherwise|else|unless|instead)\b", re.IGNORECASE)
_STATE = regex(r"""(?:status|state)['"]?\s?[:=]\s?['"]?([a-z]+)""")
_ALREADY = regex(r"already[ _](?:been )?([a-z]+)")
# Alone, "ya", "já" and "已经" are also said of what has just been done.
_FOUND_IT_SO = regex(
    r"\b(?:already|bereits|déjà|(?:ya|já) (?:est[áa]|fue|foi|exist)\w*)\b|之前|此前|すでに|既に",
    re.IGNORECASE,
)
ERROR_WORDS = english.stems("error failed false success status message code") | english.FILLER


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
    reason -= english.stems(f"{failed} {answer.request}") | ERROR_WORDS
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
    if failed.writes and _were_both_requested(success, failed):
        return False
    if failed.writes and success.name == failed.name and success.tool != failed.tool:
        return not (failed.spec and failed.spec.namespace)  # Another system has been changed.
    if success.name == failed.name or _shows_it_done(success, failed):
        return True
    if not (Deed(failed).may_act or success.writes):
        return True
    # The same file, by another tool or through a shell.
    if success.effect != "read" and any(f in (success.raw_arguments or "") for f in files(failed)):
        return True
    if not Deed(success).acts or not Deed(failed).acts:
        return failed.unknown and success.writes == failed.writes
    if _creates_what_was_missing(success, failed):
        return True
    # Another route to the same end: `send_sms` after `send_email`.
    return (
        failed.unknown
        or (verb(failed.name) is not None and verb(success.name) == verb(failed.name))
        or (verb(failed.name) in words(success.name))
    )


def _were_both_requested(success: Call, failed: Call) -> bool:
    """Whether the user asked for two things, so that doing one does not mend the other."""
    if len({_requested_subject(success), _requested_subject(failed)} - {""}) == 2:
        return True
    request = failed.thread.request
    if success.name != failed.name or success.turn != failed.turn:
        return False
    if not english.is_english(request) or _ALTERNATIVE.search(request):
        return False
    one = {v.key: v.value for v in success.values if contains(request, str(v.value))}
    other = {v.key: v.value for v in failed.values if contains(request, str(v.value))}
    shared = one.keys() & other.keys()
    return bool(shared) and set(one.values()).isdisjoint(other.values())


def _shows_it_done(lookup: Call, failed: Call) -> bool:
    """Whether a look-up shows that a write took effect after all, as one that timed out may."""
    if lookup.effect != "read" or lookup.subject != failed.subject:
        return False
    shown = (lookup.result or "")[:_MAX_RESULT]
    written = [str(value.value) for value in failed.values if value.value != failed.subject]
    if failed.subject and written and all(contains(shown, value) for value in written):
        return lookup.turn > failed.turn or tool_results.is_outage(failed.result or "")
    return _names_its_outcome(_STATE, shown, failed)


def was_done_before(failed: Call, earlier: list[Call], answer: Answer) -> bool:
    """Whether a failed call's work was done, by an earlier turn or as the tool itself says."""
    others = (call for call in earlier if call is not failed and call.succeeded)
    if any(call.signature == failed.signature and call.turn < failed.turn for call in others):
        return True
    action = Deed(failed).action
    is_there = _names_its_outcome(_ALREADY, failed.result, failed)
    if action is Action.DELETE:
        return is_there
    if action is Action.CREATE:
        is_there = is_there or "exists" in split_words((failed.result or "")[:400])
    # "Already booked" may be by someone else, so the answer must say that it found it so.
    return is_there and _FOUND_IT_SO.search(answer.text) is not None


def _names_its_outcome(pattern: re.Pattern[str], result: str | None, call: Call) -> bool:
    outcomes = filter(english.is_past, pattern.findall((result or "")[:_MAX_RESULT].lower()))
    return not actions.stems_of(call.name).isdisjoint(map(english.stem, outcomes))


def _creates_what_was_missing(success: Call, failed: Call) -> bool:
    """Whether a record that could not be found for an update was then created."""
    is_upsert = Deed(failed).action is Action.UPDATE and Deed(success).action is Action.CREATE
    is_same_thing = actions.nouns(success.name) == actions.nouns(failed.name)
    return is_upsert and is_same_thing and tool_results.is_not_found(failed.result or "")


def _requested_subject(call: Call) -> str:
    """Return the id that a call is about, if the user's request has it."""
    subject = str(call.subject or "")
    return subject if subject in call.thread.request else ""


def files(call: Call) -> list[str]:
    """Return the paths among a call's arguments."""
    paths = (v.value for v in call.values if _PATH_WORDS.intersection(words(v.key)[-1:]))
    return [path for path in paths if isinstance(path, str) and len(path) > 2]
