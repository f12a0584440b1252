from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history import failures, unseen
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.attribution import Basis
from agentotel.model.finding import Kind, Severity
from agentotel.text import numbers, tool_names, tool_results
from agentotel.text.patterns import regex

_RECENT_CALLS = 20
_NOTHING = {"none", "null", "undefined", "nan", "n/a", "unknown", ""}
# These rightly follow a look-up that finds nothing, or report the trouble to someone.
_MAKES_NEW = {"create", "add", "register", "insert", "notify", "escalate", "submit", "save"}
_REPORTS = {"ticket", "log", "alert", "incident", "issue", "note", "message", "email", "reply"}
_REPORTS |= {"think", "search", "report"}
_AMOUNTS = {"amount", "price", "total", "balance"}
_BLANK_FIELD = regex(r"""["']: ?(?:null|None)\b""")


class UsedFailedResult(Rule):
    """A later step built on a look-up that had failed or brought nothing.

    It took the error or the blank as an argument, wrote to the very thing whose look-up failed, or
    made up the amount that the look-up was to bring.

    Example (fails with the - lines, is healthy with the + lines):
      user: Cancel loan LN-4021.
      call: get_loan(loan_id="LN-4021") -> Error: the catalogue is down
    + call: get_loan(loan_id="LN-4021") -> {"fee": 0}
      call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "used-failed-result"
    kind = Kind.ERROR_ACCUMULATION
    remedy = "Validate each result before acting on it, and stop or retry when a look-up fails."
    false_alarms = "The look-up was optional, and the write needs nothing from it."
    rests_on_absence = True

    @wakes_on(Cue.FAILURE, Cue.EMPTY_RESULT, Cue.ACTION)
    def on_request(self, call: Call) -> None:
        recent = [c for c in call.thread.calls[-_RECENT_CALLS:] if c.done and c is not call]
        for lookup in failures.fruitless(recent):
            if lookup.name == call.name or lookup.known_sources == call.known_sources:
                continue
            how = "failed" if lookup.failed else "brought nothing"
            if _carries(call, lookup):
                message = f"{call.label} was given the result of {lookup.label}, which {how}."
            elif _writes_blindly(call, lookup, recent) or self._guesses(call, lookup, recent):
                message = f"{call.label} went ahead though its look-up, {lookup.label}, {how}."
            else:
                continue
            evidence = f"{lookup} → {excerpt(lookup.result or '')}, then {call}"
            self.report(call, Severity.error_if(call.writes), message, evidence)
            return
        if call.writes and recent and _passes_on_blank(call, recent[-1]):
            message = f"{call.label} was given a blank field from {recent[-1].label}."
            evidence = f"{recent[-1]} → {excerpt(recent[-1].result or '')}, then {call}"
            self.report(call, Severity.ERROR, message, evidence)

    def _guesses(self, call: Call, lookup: Call, recent: list[Call]) -> bool:
        if not call.writes or not call.asked or not lookup.failed:
            return False
        if any(other.succeeded for other in recent) or unseen.why_unsure(self.history, call):
            return False
        if call.turn > 1 or numbers.amounts(self.run.intent.request(call)):
            return False  # The amount may be worked out from the request.
        return any(
            not _AMOUNTS.isdisjoint(tool_names.words(value.key)[-1:])
            and self.run.provenance.trace(value.value, call.known_sources).basis is Basis.NOWHERE
            for value in call.values
        )


def _passes_on_blank(call: Call, lookup: Call) -> bool:
    return any(
        value.value in ("None", "null", "undefined")
        and call.requires(value.argument)
        and _BLANK_FIELD.search((lookup.result or "")[:2000])
        for value in call.values
    )


def _carries(call: Call, lookup: Call) -> bool:
    result = (lookup.result or "").strip()
    for value in call.values:
        text = str(value.value).strip()
        if (
            tool_names.is_id_key(value.key)
            and text.lower() in _NOTHING
            and call.requires(value.key)
        ):
            return True
        passed_on = (
            lookup.failed and len(text) > 8 and text in result and tool_results.is_failure(text)
        )
        if passed_on and _REPORTS.isdisjoint(tool_names.words(call.name)):
            return not tool_names.is_handoff(call.name)
    return False


def _writes_blindly(call: Call, lookup: Call, recent: list[Call]) -> bool:
    words = tool_names.words(call.name)
    if not call.writes or not _MAKES_NEW.isdisjoint(words) or not _REPORTS.isdisjoint(words):
        return False
    if not lookup.failed and tool_names.verb(lookup.name) not in ("get", "fetch", "read", "lookup"):
        return False
    target = lookup.subject
    if target is None or target not in (value.value for value in call.values):
        return False
    return not any(
        other.subject == target and other.succeeded and not other.came_empty for other in recent
    )
