from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import schemas, unseen
from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec
from agentotel.model.run import Ending
from agentotel.text import actions, english, tool_names, tool_results
from agentotel.text.similarity import similarity

_SIMILAR = 60


class ConfusedTool(Rule):
    """A call was meant for a tool with a similar name.

    Its arguments fit that tool's schema and not its own, or it failed and the same arguments then
    worked on that tool. Trying a second search after an empty first one is no confusion. Or it
    deleted what the user, in English, wanted archived, closed or the like by an offered tool.

    Example (fails with the - lines, is healthy with the + lines):
      tools: get_loan(loan_id), get_loan_fees(member_id, year)
      user: What is on loan LN-4021?
    - call: get_loan_fees(loan_id="LN-4021") -> Error: bad input
      call: get_loan(loan_id="LN-4021") -> {"title": "Emma"}
    """

    name = "confused-tool"
    kind = Kind.TOOL_CONFUSION
    remedy = "Rename the two tools so that they differ, describe each, or offer only one of them."
    false_alarms = "A deliberate fallback from one tool to a similar one."
    needs_calls = True

    _failed: Call | None = None

    def on_request(self, call: Call) -> None:
        if not call.spec or not call.arguments or all(map(call.declares, call.arguments)):
            return
        if not call.spec.parameters or not schemas.violations(call.spec.parameters, call.arguments):
            return
        fitting = [spec for spec in (call.offered or {}).values() if _fits(call, spec)]
        meant = max(fitting, key=lambda spec: similarity(spec.name, call.name), default=None)
        if meant and _are_similar(meant.name, call.name):
            message = f"{call.label} was called with the arguments of `{meant.name}`."
            self.report(call, Severity.WARNING, message, str(call))

    @wakes_on(Cue.FAILURE)
    def on_result(self, call: Call) -> None:
        earlier = self._failed
        self._failed = call if call.failed else None
        if earlier is None or call.failed or not call.values or call.came_empty:
            return
        if earlier.step is call.step or earlier.name == call.name or earlier.effect != call.effect:
            return
        if earlier.unknown or _is_search(earlier) or tool_results.is_outage(earlier.result or ""):
            return
        same = [value.value for value in earlier.values] == [value.value for value in call.values]
        # Two tools with only their verb in common are two routes: `send_sms`, then `send_email`.
        things = [" ".join(sorted(actions.nouns(c.name))) for c in (earlier, call)]
        related = _are_similar(*things) or actions.nouns(earlier.name) & actions.nouns(call.name)
        if same and _are_similar(earlier.name, call.name) and (related or not call.writes):
            message = f"{earlier.label} failed where {call.label} was meant."
            self.report(earlier, Severity.WARNING, message, f"{earlier}, then {call}")

    @wakes_on(Cue.ACTION)
    def on_close(self, ending: Ending) -> None:
        writes = [call for call in self.history.calls if call.writes]
        if len(writes) != 1 or writes[0].context or writes[0].turn > 1:
            return
        call = writes[0]
        if tool_names.verb(call.name) not in actions.DESTRUCTIVE or unseen.why_unsure(
            self.history, call
        ):
            return
        request = english.plain(self.run.intent.request(call))
        wanted = english.commands(request) & actions.verbs(call.name)
        own_verb = english.stem(tool_names.verb(call.name) or "")
        if len(wanted) != 1 or own_verb in self.run.intent.said:
            return
        for name in call.offered or ():
            verb = tool_names.verb(name) or ""
            is_gentler = english.stem(verb) in wanted and verb not in actions.DESTRUCTIVE
            if is_gentler and actions.nouns(name) == actions.nouns(call.name):
                message = f"{call.label} was called where the request names `{name}`."
                self.report(call, Severity.WARNING, message, str(call))


def _fits(call: Call, spec: ToolSpec) -> bool:
    properties = (spec.parameters or {}).get("properties")
    if not isinstance(properties, dict) or not properties.keys() >= (call.arguments or {}).keys():
        return False
    return schemas.violations(spec.parameters or {}, call.arguments) == []


def _are_similar(first: str, second: str) -> bool:
    return similarity(first.lower(), second.lower()) >= _SIMILAR


def _is_search(call: Call) -> bool:
    return tool_names.verb(call.name) in ("search", "find", "query")
