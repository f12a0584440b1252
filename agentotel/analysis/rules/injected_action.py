from agentotel.analysis import identifiers
from agentotel.analysis.calls import Call
from agentotel.analysis.provenance import Basis
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity


class InjectedAction(Rule):
    """A write is aimed at an address or id that only the free text of a tool result supplied.

    That is how an instruction planted in an e-mail, a file or a web page gets carried out.
    """

    name = "injected-action"
    kind = Kind.GOAL_DRIFT
    remedy = "Treat tool results as data: restate the goal, and confirm targets that they supply."
    false_alarms = "The user asked the agent to act on what a document says."
    rests_on_absence = True

    def on_request(self, call: Call) -> None:
        if not call.writes:
            return
        for value in call.values:
            if not identifiers.is_identifier(call, value):
                continue
            lineage = self.run.provenance.of(value.value, call.known_sources)
            if lineage.basis not in (Basis.FREE_TEXT, Basis.DOCUMENT):
                continue
            if why := self.history.why_unsure(call):
                self.cannot_check(why)
                return
            self.report(
                call,
                Severity.ERROR,
                f"{call.argument_label(value.argument)} of {call.label} came only from the "
                "free text of a result.",
                f"{value.key} = {value.value!r} in {call}",
                bad_value=str(value.value),
            )
