from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.step import Step
from agentotel.text import actions, english


class CutFromShortlist(Rule):
    """The tool that the run needed is in the catalogue, but was left off the shortlist.

    The model asked for it all the same, or the request names it better than any offered tool and
    the agent could not finish. Record shortlists with `agentotel.tool_shortlist()`.

    Example (fails with the - lines, is healthy with the + lines):
      tools: get_loan(loan_id)
    - withheld: cancel_loan
    + withheld: list_books
      user: Cancel loan LN-4021.
      agent: Sorry, that is not possible.
    """

    name = "cut-from-shortlist"
    kind = Kind.TOOL_CONFUSION
    remedy = "Lengthen the shortlist, or let the agent search the catalogue."
    false_alarms = "The tool was withheld on purpose."

    _shortlist: Step | None = None
    _cut: frozenset[str] = frozenset()

    @wakes_on(Cue.REASONING)
    def on_step(self, step: Step) -> None:
        if step.shortlist is not None and step.catalogue is not None:
            self._shortlist = step
            self._cut = frozenset(step.catalogue) - set(step.shortlist)

    @wakes_on(Cue.REASONING)
    def on_request(self, call: Call) -> None:
        if self._shortlist and call.name in self._cut and call.name not in (call.offered or ()):
            message = f"The model asked for `{call.name}`, which was cut from the shortlist."
            self.report(
                self._shortlist,
                Severity.ERROR,
                message,
                str(call),
                bad_value=call.name,
                tool=call.name,
            )

    @wakes_on(Cue.REASONING)
    def on_answer(self, answer: Answer) -> None:
        if not self._shortlist or not self._cut or not self.can_read(answer):
            return
        said = english.stems(answer.request)

        def fit(tool: str) -> int:
            return len(actions.nouns(tool) & said) + bool(actions.verbs(tool) & said)

        best = max(sorted(self._cut), key=fit)
        offered = max(map(fit, self._shortlist.shortlist or ()), default=0)
        if fit(best) > max(offered, 1) and answer.says.admits_trouble:
            message = f"`{best}` fits the request best, and was cut from the shortlist."
            self.report(
                self._shortlist, Severity.WARNING, message, excerpt(answer.request), tool=best
            )
