"""Tells a failure that the agent's own call caused from an outage, a refusal or a user's slip."""

import re
from itertools import islice

from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.history.deeds import Deed
from agentotel.analysis.history.history import History
from agentotel.analysis.history.sources import Origin, contains, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.provenance.search import Provenance
from agentotel.text import exit_status, tool_names, tool_results

_MAX_ERROR_LENGTH = 600
_MAX_SOURCES = 16
_MIN_NAME_LENGTH = 4
# How validators and runtimes reject the form of an argument, as opposed to what it asks for.
_BAD_FORM = re.compile(
    r"validation ?error|must be one of|not a valid|(?:invalid|wrong) (?:format|type)"
    r"|not provided|missing \d* ?required|unexpected keyword"
)


def own_fault(failed: Call, history: History, provenance: Provenance) -> str | None:
    """Say how the agent caused a failure, or return `None` if the run does not show that it did."""
    result = failed.result or ""
    if not failed.asked or tool_results.is_outage(result) or exit_status.read(result) is not None:
        return None
    error = fold(result[:_MAX_ERROR_LENGTH])
    if _BAD_FORM.search(error):
        is_own = _rejects_own_argument(failed, error, provenance)
        return "rejected an argument that the agent chose or left out" if is_own else None
    if not tool_results.is_not_found(result):
        return None
    ids = identifiers.looked_up(failed)
    if any(not provenance.is_known(value.value, failed.known_sources) for value in ids):
        return "was given an id that the agent made up"
    named = (value for value in failed.values if contains(error, fold(str(value.value))))
    if not failed.writes and any(_was_listed(value, failed, history) for value in named):
        return "did not find a thing that an earlier result had listed"
    return None


def _rejects_own_argument(call: Call, error: str, provenance: Provenance) -> bool:
    """Whether an error names arguments, and none of them holds a value that the agent was given."""
    schema = call.spec.parameters if call.spec else None
    declared = (schema or {}).get("properties") or ()
    said = " ".join(tool_names.split_words(error))
    named = {
        argument
        for argument in (*declared, *(call.arguments or ()))
        if contains(said, " ".join(tool_names.words(str(argument))))
    }
    values = (value.value for value in call.values if value.argument in named and value.value != "")
    return bool(named) and not any(provenance.is_known(v, call.known_sources) for v in values)


def _was_listed(value: Value, failed: Call, history: History) -> bool:
    """Whether a look-up had shown that a thing exists, and nothing can have removed it since."""
    name = fold(str(value.value))
    if len(name) < _MIN_NAME_LENGTH:
        return False
    for source in islice(history.sources.holding(name, failed.known_sources), _MAX_SOURCES):
        lister = source.call
        if source.origin is not Origin.RESULT or not lister or not lister.succeeded:
            continue
        # A text that only mentions a name does not show that the thing exists.
        entries = (fold(field.text).rpartition("/")[2] for field in source.fields)
        if tool_names.verb(lister.name) in ("list", "find", "search") and name in entries:
            later = history.calls[history.calls.index(lister) + 1 :]
            return not any(call.succeeded and Deed(call).acts for call in later)
    return False
