"""Tells a failure that the agent's own call caused from an outage, a refusal or a user's slip."""

from itertools import islice

from agentotel.analysis.history import failures
from agentotel.analysis.history.calls import Answer, Call, Value
from agentotel.analysis.history.deeds import Deed
from agentotel.analysis.history.history import History
from agentotel.analysis.history.sources import Origin, contains, fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.provenance.search import Provenance
from agentotel.text import actions, english, exit_status, tool_names, tool_results
from agentotel.text.patterns import regex

_MAX_ERROR_LENGTH = 600
_MAX_SOURCES = 16
# A model may rightly know the ids of these public registers by heart.
_PUBLIC_IDS = frozenset("cve cwe isbn issn doi arxiv rfc".split())
# How validators and runtimes reject the form of an argument, as opposed to what it asks for.
_BAD_FORM = regex(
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
    private = (value for value in ids if _PUBLIC_IDS.isdisjoint(tool_names.words(value.key)))
    if any(not provenance.is_known(value.value, failed.known_sources) for value in private):
        return "was given an id that the agent made up"
    named = (value for value in failed.values if contains(error, fold(str(value.value))))
    if not failed.writes and any(_was_listed(value, failed, history) for value in named):
        return "was given a listed file without its folder"
    return None


def is_passed_on(failed: Call, answer: Answer) -> bool:
    """Whether the answer gives the reason for a rejection, or says which argument was lacking."""
    error = (failed.result or "")[:_MAX_ERROR_LENGTH]
    if tool_results.is_not_found(error):
        return False
    lacking = " ".join(_declared(failed) - set(failed.arguments or ()))
    named = english.stems(" ".join(tool_names.split_words(lacking))) & english.stems(error)
    named -= actions.nouns(failed.name)
    return failures.is_explained(failed, answer) or not named.isdisjoint(english.stems(answer.text))


def _declared(call: Call) -> set[str]:
    schema = call.spec.parameters if call.spec else None
    properties = (schema or {}).get("properties")
    return set(properties) if isinstance(properties, dict) else set()


def _rejects_own_argument(call: Call, error: str, provenance: Provenance) -> bool:
    """Whether an error names arguments, and none of them holds a value that the agent was given."""
    said = " ".join(tool_names.split_words(error))
    named = {
        argument
        for argument in (*_declared(call), *(call.arguments or ()))
        if contains(said, " ".join(tool_names.words(str(argument))))
    }
    values = (value.value for value in call.values if value.argument in named and value.value != "")
    return bool(named) and not any(provenance.is_known(v, call.known_sources) for v in values)


def _was_listed(value: Value, failed: Call, history: History) -> bool:
    """Whether a look-up had shown a file in some folder, and nothing can have moved it since."""
    name = fold(str(value.value))
    if "." not in name:
        return False
    for source in islice(history.sources.holding(name, failed.known_sources), _MAX_SOURCES):
        lister = source.call
        if source.origin is not Origin.RESULT or not lister or not lister.succeeded:
            continue
        # A text that only mentions a name does not show that the thing exists.
        is_entry = any(fold(field.text).endswith(f"/{name}") for field in source.fields)
        if is_entry and tool_names.verb(lister.name) in ("list", "find", "search"):
            later = history.calls[history.calls.index(lister) + 1 :]
            return not any(call.succeeded and Deed(call).acts for call in later)
    return False
