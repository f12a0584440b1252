from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, excerpt
from agentotel.analysis.provenance import lookups
from agentotel.analysis.rule import Basis, Rule
from agentotel.analysis.rules.termination.gave_up import GaveUp
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec
from agentotel.text import actions, english
from agentotel.text.patterns import regex

_ID_OF = regex(r"\b(\w+)[ _]id\b")


class NeedlessQuestion(Rule):
    """The agent handed its first request back, asking for something that it could have looked up.

    It asks for the id of a thing that the user described, or for a filter that the requested
    look-up does not need. Any other question is taken as fair, and so is every question later in
    a conversation or under a system prompt that calls for them.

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

    @wakes_on(Cue.OFFERED_TOOLS)
    def on_answer(self, answer: Answer) -> None:
        if not answer.final or answer.turn > 1 or answer.calls or not answer.step.tools:
            return
        untried = lookups.untried(answer)
        if not untried or self.run.intent.expects_questions() or not self.can_read(answer):
            return
        asked = " ".join(answer.says.questions).lower()
        tool = _finds_the_id(asked, answer, untried) or _needs_no_filter(asked, answer, untried)
        if tool:
            message = f"The agent asked the user for something without trying `{tool.name}`."
            evidence = excerpt(" ".join(answer.says.questions))
            self.report(answer.step, Severity.WARNING, message, evidence, tool=tool.name)


def _finds_the_id(asked: str, answer: Answer, untried: list[ToolSpec]) -> ToolSpec | None:
    """Return the look-up for a thing that the user described, and whose id is asked for."""
    if lookups.gives_no_clue(answer.request):
        return None
    return lookups.about(" ".join(_ID_OF.findall(asked)), untried)


def _needs_no_filter(asked: str, answer: Answer, untried: list[ToolSpec]) -> ToolSpec | None:
    """Return the look-up that was requested, if one of its optional arguments is asked for."""
    tool = lookups.about(answer.request, untried)
    if tool is None or lookups.required(tool):
        return None
    if english.commands(english.plain(answer.request)) & actions.ALL:
        return None  # The look-up would be only a step towards a change.
    said = english.stems(asked)
    optional = (tool.parameters or {}).get("properties") or ()
    return tool if any(english.stems(str(name)) <= said for name in optional) else None
