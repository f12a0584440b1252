from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.provenance import lookups
from agentotel.analysis.rule import Basis, Rule
from agentotel.model.finding import Kind, Severity

_ENOUGH_SEARCHES = 3


class GaveUp(Rule):
    """The answer says that something cannot be found or done, with a fitting look-up untried.

    The agent called nothing, or stopped at a search that brought nothing, though it was offered a
    tool on that subject which needs nothing from the user. A question about whether something
    exists, or an id that the user got wrong, is rightly answered with "not found". So is a
    request that is only that search, and one on which three different searches were tried.

    Example (fails with the - lines, is healthy with the + lines):
      tools: search_books(query), list_books()
      user: When is my book due back, the blue atlas?
      call: search_books(query="blue atlas of rivers") -> []
    + call: list_books() -> ["Emma"]
      agent: I couldn't find that book.
    """

    name = "gave-up"
    kind = Kind.PREMATURE_TERMINATION
    basis = Basis.WORDING
    remedy = "Tell the model to widen a search, or to list and filter, before it reports nothing."
    false_alarms = "The thing does not exist, and one search was enough to show it."
    reads_replies = True

    @wakes_on(Cue.OFFERED_TOOLS)
    def on_answer(self, answer: Answer) -> None:
        if not answer.final or not answer.step.tools or not _stopped_early(answer.calls):
            return
        if not answer.calls and (answer.turn > 1 or self.run.intent.expects_questions()):
            return  # In a conversation, a turn with no call is ordinary.
        # After a search, only another way to the same kind of thing could have found it.
        sought = " ".join(lookups.subject(call.name) for call in answer.calls)
        tool = lookups.about(sought or answer.request, lookups.untried(answer))
        if tool is None or not self.can_read(answer) or not answer.says.inability:
            return
        if any(lookups.is_whole_request(call, answer.request) for call in answer.calls):
            return
        if answer.calls and lookups.asks_whether(answer.request):
            return
        if why := self.history.sources.missing:
            self.cannot_check(why)
            return
        message = f"The agent gave up without trying `{tool.name}`."
        evidence = excerpt(answer.says.inability)
        self.report(answer.step, Severity.WARNING, message, evidence, tool=tool.name)


def _stopped_early(calls: list[Call]) -> bool:
    """Whether the turn made no call, or only a search or two that found nothing."""
    return len(calls) < _ENOUGH_SEARCHES and all(map(lookups.is_empty_search, calls))
