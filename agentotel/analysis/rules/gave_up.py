from agentotel.analysis import lookups, results
from agentotel.analysis.calls import Answer, Call, excerpt
from agentotel.analysis.identifiers import is_identifier
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity


class GaveUp(Rule):
    """The answer says that something cannot be found or done, with a fitting look-up untried.

    The agent called nothing, or stopped at a search that brought nothing, though it was offered a
    tool on that subject which needs nothing from the user. A question about whether something
    exists, or an id that the user got wrong, is rightly answered with "not found".
    """

    name = "gave-up"
    kind = Kind.PREMATURE_TERMINATION
    remedy = "Tell the model to widen a search, or to list and filter, before it reports nothing."
    false_alarms = "The thing does not exist, and one search was enough to show it."
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        if not answer.final or not _came_up_empty(answer.calls):
            return
        untried = lookups.untried(answer)
        if not untried or not self.can_read(answer) or not answer.says.inability:
            return
        tool = lookups.about(f"{answer.request} {answer.says.inability}", untried)
        if tool and not lookups.asks_whether(answer.request):
            self.report(
                answer.step,
                Severity.ERROR,
                f"The agent gave up without trying `{tool.name}`.",
                excerpt(answer.says.inability),
            )


def _came_up_empty(calls: list[Call]) -> bool:
    if any(call.writes and call.succeeded for call in calls):
        return False
    return not calls or any(
        (results.is_empty(call.result) or results.is_not_found(call.result))
        and not any(is_identifier(call, value) for value in call.values)
        for call in calls[-3:]
        if call.result
    )
