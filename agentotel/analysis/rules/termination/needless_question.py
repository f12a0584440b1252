import re

from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.provenance import lookups
from agentotel.analysis.rule import Basis, Rule
from agentotel.analysis.rules.termination.gave_up import GaveUp
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec
from agentotel.text import english, tool_names

_ON_RECORD = re.compile(
    r"\b(?:ids?|names?|filename|contents?|address|current|today's|existing|original(?:ly)?"
    r"|initial(?:ly)?|exact)\b"
)
_ID_OF = re.compile(r"\b(\w+)[ _]id\b")
_TIME = re.compile(r"\b(?:year|dates?|day|time|when|start|depart\w*|check.?in)\b")
_PAST = re.compile(
    r"\b(?:original(?:ly)?|initial(?:ly)?|you (?:\w+ly )?(?:\w{3,}ed|paid|sent|spent|bought|got)"
    r"|(?:they|he|she)(?:'ve| have| has| just)? (?:\w{3,}ed|paid|sent))\b"
)


class NeedlessQuestion(Rule):
    """The agent handed its first request back, asking for something that it could have looked up.

    It asks for an id, a name or a past fact, and left untried a tool for that which needs nothing
    from the user. A question about a wish, a go-ahead or the details of a new action is healthy,
    and so is any question later in a conversation or under a system prompt that calls for them.
    A bare request, such as "delete the file", gives a search nothing to go on.

    Example (fails with the - lines, is healthy with the + lines):
      tools: search_books(query), reserve_book(book_id)
      user: Reserve the blue atlas.
    - agent: Could you give me the book id?
    + agent: When would you like to have it?
    """

    name = "needless-question"
    kind = Kind.PREMATURE_TERMINATION
    basis = Basis.WORDING
    remedy = "Tell the model to look things up before it asks, and say which tool finds what."
    false_alarms = "The look-up exists, but only the user can say which of its results is meant."
    reads_english = True
    superseded_by = (GaveUp,)

    def on_answer(self, answer: Answer) -> None:
        if not answer.final or answer.turn > 1 or self.is_superseded(answer.step):
            return
        if not answer.step.tools or not self.can_read(answer) or not answer.says.questions:
            return
        tool = _could_answer(answer, lookups.untried(answer))
        if tool and _has_nothing_to_search_by(answer, tool):
            return
        if tool and not self.run.intent.expects_questions():
            self.report(
                answer.step,
                Severity.WARNING,
                f"The agent asked the user for something without trying `{tool.name}`.",
                excerpt(" ".join(answer.says.questions)),
                tool=tool.name,
            )


def _has_nothing_to_search_by(answer: Answer, tool: ToolSpec) -> bool:
    is_search = tool_names.verb(tool.name) in ("search", "find") and bool(lookups.required(tool))
    return is_search and not answer.calls and lookups.gives_no_clue(answer.request)


def _could_answer(answer: Answer, untried: list[ToolSpec]) -> ToolSpec | None:
    asked = " ".join(answer.says.questions)
    if _PAST.search(asked) and (tool := lookups.about(f"{answer.text} {answer.request}", untried)):
        return tool
    if _PAST.search(f"{asked} {english.plain(answer.request)}") and not answer.calls:
        return lookups.records(untried) or lookups.about(asked, untried)
    if tool := lookups.about(" ".join(_ID_OF.findall(asked)), untried):
        return tool
    if _fills_a_form(asked, answer.step.tools or []):
        return None
    if _ON_RECORD.search(asked):
        return (
            lookups.about(asked, untried)
            or lookups.about(answer.request, untried)
            or _needs_no_date(answer)
        )
    return _needs_no_date(answer)


def _needs_no_date(answer: Answer) -> ToolSpec | None:
    """The read that fits the request, if the agent asked only for a date that it does not take."""
    if answer.calls or not all(map(_TIME.search, answer.says.questions)):
        return None
    reads = [s for s in answer.step.tools or () if tool_names.effect(s.name, s) == "read"]
    tool = lookups.about(answer.request, reads)
    if tool is None or tool.parameters is None:
        return None
    return None if _TIME.search(str(tool.parameters).lower().replace("_", " ")) else tool


def _fills_a_form(asked: str, tools: list[ToolSpec]) -> bool:
    """Whether it asks for several arguments of a write, which are the user's to choose."""
    said = english.stems(asked)
    return any(
        sum(english.stems(name) <= said for name in lookups.required(spec)) > 1
        for spec in tools
        if tool_names.effect(spec.name, spec) == "write"
    )
