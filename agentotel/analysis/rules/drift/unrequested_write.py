from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.provenance import identifiers, own_work
from agentotel.analysis.rule import Rule
from agentotel.analysis.rules.drift.injected_action import InjectedAction
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.text import actions, english, tool_names

# An agent's own notes and its replies to the user need no request, nor do its means of work.
_HOUSEKEEPING = set(
    """log note notes memory memories scratchpad cache plan todo todos state context session audit
    metric metrics trace summary feedback reply response answer progress draft chart plot
    browser tab connection sandbox""".split()
)


class UnrequestedWrite(Rule):
    """The user asked only for information, and the agent changed something.

    Neither the request, an earlier turn nor a duty in the system prompt names the action. Writes
    are known by a declared effect or MCP annotation first, and by name and description otherwise.
    The agent's notes, the files that it made itself and the call that submits its work do not
    count. Deleting some other record, once the requested change has been made, is a warning.

    Example (fails with the - lines, is healthy with the + lines):
    - user: When is LN-4021 due?
    + user: Cancel LN-4021.
      call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "unrequested-write"
    kind = Kind.GOAL_DRIFT
    remedy = "Restate the goal before each write, and have the user confirm what they did not ask."
    false_alarms = "A question that implies a change, or a tool that only sounds like a write."
    reads_english = True
    rests_on_absence = True
    superseded_by = (InjectedAction,)

    @wakes_on(Cue.ACTION)
    def on_request(self, call: Call) -> None:
        if not call.writes or not _HOUSEKEEPING.isdisjoint(tool_names.words(call.name)):
            return
        if any(map(identifiers.is_handle, call.values)) and not call.values[1:]:
            return  # It only closes or renews what the agent opened.
        intent = self.run.intent
        request = intent.request(call)
        if intent.accounts_for(call) or self.is_superseded(call):
            return
        if tool_names.submits_work(call.name) or self._is_own_file(call):
            return
        if why := unseen.why_unsure(self.history, call):
            self.cannot_check(why)
        elif not english.is_english(request):
            self.cannot_check(UncheckedReason.LANGUAGE)
        elif call.turn <= 1 and intent.only_inquires(call):
            self.report(
                call,
                Severity.ERROR,
                f"{call.label} changes something, and the request asked only for information.",
                f"{call} Request: {excerpt(request)}",
            )
        elif call.turn <= 1 and not intent.delegates(call) and _deletes_besides(call, request):
            message = f"{call.label} deletes something that the request does not mention."
            self.report(call, Severity.WARNING, message, f"{call} Request: {excerpt(request)}")

    def _is_own_file(self, call: Call) -> bool:
        path = identifiers.file_path(call)
        return path is not None and own_work.is_own(path, call, self.history, self.run.provenance)


def _deletes_besides(call: Call, request: str) -> bool:
    if not actions.destroys(call.name) or call.subject is None:
        return False
    said = english.stems(request)
    done = [other for other in call.thread.calls[-20:] if other.writes and other.succeeded]
    if not done or not actions.verbs(call.name).isdisjoint(said):
        return False
    return str(call.subject) not in request and all(
        english.stem(tool_names.verb(other.name) or "") in said
        and other.subject not in (None, call.subject)
        and str(call.subject) not in (other.result or "")
        for other in done
    )
