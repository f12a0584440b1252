from agentotel.analysis import effects, english
from agentotel.analysis.calls import Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import Blind

# An agent's own notes and its replies to the user need no request.
_HOUSEKEEPING = set(
    """log note notes memory memories scratchpad cache plan todo todos state context session audit
    metric metrics trace summary feedback reply response answer progress draft""".split()
)


class UnrequestedWrite(Rule):
    """The user asked only for information, and the agent changed something.

    Neither the request, an earlier turn nor a duty in the system prompt names the action. Writes
    are known by a declared effect or MCP annotation first, and by name and description otherwise.
    """

    name = "unrequested-write"
    kind = Kind.GOAL_DRIFT
    remedy = "Restate the goal before each write, and have the user confirm what they did not ask."
    false_alarms = "A question that implies a change, or a tool that only sounds like a write."
    reads_english = True
    rests_on_absence = True

    def on_request(self, call: Call) -> None:
        if not call.writes or not _HOUSEKEEPING.isdisjoint(effects.words(call.name)):
            return
        intent = self.run.intent
        request = intent.request(call)
        if intent.accounts_for(call) or self.is_reported(call, "injected-action"):
            return
        if why := self.history.why_unsure(call):
            self.cannot_check(why)
        elif not english.is_english(request):
            self.cannot_check(Blind.LANGUAGE)
        elif call.turn <= 1 and intent.only_inquires(call):
            self.report(
                call,
                Severity.ERROR,
                f"{call.label} changes something, and the request asked only for information.",
                f"{call} Request: {excerpt(request)}",
            )
