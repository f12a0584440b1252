"""The look-ups that an agent could still have tried."""

from itertools import takewhile

from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.provenance import identifiers
from agentotel.model.messages import ToolSpec
from agentotel.text import actions, english, tool_names, tool_results
from agentotel.text.patterns import regex

# Arguments that the agent can fill in from the request alone.
_OPEN = {"query", "q", "keyword", "keywords", "search", "term", "text", "pattern", "filename"}
_OPEN |= {"n", "limit", "count", "page"}
_GENERIC = english.stems("info information details data user name id list available")
_LOOKING = english.stems("find show list get look up search pull named called about what")
_CLUE = regex(r"""\d|@|\s["']|\w\.\w|\s[A-Z]\w""")

_WHETHER = regex(
    r"\b(?:any|anything|whether|check if|see if)\b|^\W*(?:is|are|was|were|do|does|did|ha(?:s|ve))\b"
)


def untried(answer: Answer) -> list[ToolSpec]:
    """The offered tools that read, need nothing from the user, and were not called."""
    called = {call.name for call in answer.calls}
    return [
        spec
        for spec in answer.step.tools or ()
        if spec.name not in called
        and tool_names.effect(spec.name, spec) == "read"
        and spec.parameters is not None
        and all(_OPEN.intersection(tool_names.words(name)[-1:]) for name in required(spec))
    ]


def is_empty_search(call: Call) -> bool:
    """Whether a look-up by the agent's own words, not by an id, found nothing."""
    if call.writes or not (call.came_empty or tool_results.is_not_found(call.result or "")):
        return False
    return not any(identifiers.is_identifier(call, value) for value in call.values)


def required(spec: ToolSpec) -> list[str]:
    names = (spec.parameters or {}).get("required")
    return [str(name) for name in names] if isinstance(names, list) else []


def subject(tool: str) -> str:
    """Return the word for what a tool looks up: `books` in `search_books_by_title`."""
    words = takewhile(lambda word: word not in ("by", "for", "in"), tool_names.words(tool))
    nouns = [
        word
        for word in words
        if word != tool_names.verb(tool) and english.stem(word) not in _GENERIC
    ]
    return nouns[-1] if nouns else ""


def about(text: str, specs: list[ToolSpec]) -> ToolSpec | None:
    """Return the first tool that looks up something which a text names."""
    said = english.stems(text)
    return next((spec for spec in specs if english.stem(subject(spec.name)) in said), None)


def asks_whether(request: str) -> bool:
    """Whether "there is none" answers the request."""
    return _WHETHER.search(english.plain(request)[:200]) is not None


def is_whole_request(search: Call, request: str) -> bool:
    """Whether the user asked for this search and nothing more, so that "none" is the answer."""
    searched = english.stems(" ".join([*tool_names.words(search.name), search.raw_arguments or ""]))
    return len(english.stems(request) - searched - _LOOKING - english.FILLER) <= 1


def gives_no_clue(request: str) -> bool:
    """Whether a request is too bare to search by: it names a kind of thing, but not which one."""
    subject = english.stems(request) - actions.ALL - _LOOKING - english.FILLER
    return len(subject) <= 1 and not _CLUE.search(request.strip())
