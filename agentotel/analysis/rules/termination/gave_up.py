from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.provenance import lookups
from agentotel.analysis.provenance.search import Provenance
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
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        if not answer.final or not _came_up_empty(answer.calls):
            return
        if not answer.calls and (answer.turn > 1 or self.run.intent.expects_questions()):
            return  # In a conversation, a turn with no call is ordinary.
        if not answer.step.tools or not self.can_read(answer):
            return
        says = answer.says
        # After an empty search, to ask for the thing is to give up on it too.
        admission = says.inability or (
            answer.turn <= 1 and answer.calls and " ".join(says.questions)
        )
        if not admission or lookups.asks_whether(answer.request):
            return
        empty = list(filter(lookups.is_empty_search, answer.calls[-_ENOUGH_SEARCHES:]))
        if len({call.signature for call in empty}) == _ENOUGH_SEARCHES:
            return
        if any(lookups.is_whole_request(call, answer.request) for call in empty):
            return
        searches = [call.name for call in empty]
        subject = " ".join([answer.request, answer.text[:600], *searches])
        if tool := lookups.about(subject, lookups.untried(answer)):
            message = f"The agent gave up without trying `{tool.name}`."
            name: str | None = tool.name
        elif len(answer.calls) == 1 and _has_own_filter(answer.calls[0], self.run.provenance):
            message = f"The agent gave up after one narrow search with {answer.calls[0].label}."
            name = answer.calls[0].declared_name
        else:
            return
        self.report(answer.step, Severity.WARNING, message, excerpt(admission), tool=name)


def _came_up_empty(calls: list[Call]) -> bool:
    if any(call.writes and call.succeeded for call in calls):
        return False
    return not calls or any(map(lookups.is_empty_search, calls[-3:]))


def _has_own_filter(search: Call, provenance: Provenance) -> bool:
    """Whether the agent narrowed the search by an optional value that nobody gave it."""
    optional = [
        v for v in search.values if isinstance(v.value, str) and not search.requires(v.argument)
    ]
    return any(not provenance.is_given(v.value, search.known_sources) for v in optional)
