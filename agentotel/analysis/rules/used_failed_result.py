from agentotel.analysis import effects, recovery, results
from agentotel.analysis.calls import Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity

_RECENT_CALLS = 20
_NOTHING = {"none", "null", "undefined", "nan", "n/a", "unknown", ""}
# These rightly follow a look-up that finds nothing, or report the trouble to someone.
_MAKES_NEW = {"create", "add", "register", "insert", "notify", "escalate", "submit", "save"}
_REPORTS = {"ticket", "log", "alert", "incident", "issue", "note", "message", "email", "reply"}
_REPORTS |= {"think", "search", "report"}


class UsedFailedResult(Rule):
    """A later step built on a look-up that had failed or brought nothing.

    It took the error or the blank as an argument, or wrote to the very thing whose look-up failed.
    """

    name = "used-failed-result"
    kind = Kind.ERROR_ACCUMULATION
    remedy = "Validate each result before acting on it, and stop or retry when a look-up fails."
    false_alarms = "The look-up was optional, and the write needs nothing from it."
    rests_on_absence = True

    def on_request(self, call: Call) -> None:
        recent = [c for c in call.thread.calls[-_RECENT_CALLS:] if c.done and c is not call]
        for lookup in recovery.fruitless(recent):
            if lookup.name == call.name or lookup.known_sources == call.known_sources:
                continue
            how = "failed" if lookup.failed else "brought nothing"
            if _carries(call, lookup):
                message = f"{call.label} was given the result of {lookup.label}, which {how}."
            elif _writes_blindly(call, lookup, recent):
                message = f"{call.label} went ahead though its look-up, {lookup.label}, {how}."
            else:
                continue
            evidence = f"{lookup} → {excerpt(lookup.result or '')}, then {call}"
            self.report(
                call, Severity.ERROR if call.writes else Severity.WARNING, message, evidence
            )
            return


def _carries(call: Call, lookup: Call) -> bool:
    result = (lookup.result or "").strip()
    for value in call.values:
        text = str(value.value).strip()
        if effects.is_id_key(value.key) and text.lower() in _NOTHING and call.requires(value.key):
            return True
        passed_on = lookup.failed and len(text) > 8 and text in result and results.is_failure(text)
        if passed_on and _REPORTS.isdisjoint(effects.words(call.name)):
            return not effects.is_handoff(call.name)
    return False


def _writes_blindly(call: Call, lookup: Call, recent: list[Call]) -> bool:
    words = effects.words(call.name)
    if not call.writes or not _MAKES_NEW.isdisjoint(words) or not _REPORTS.isdisjoint(words):
        return False
    if not lookup.failed and effects.verb(lookup.name) not in ("get", "fetch", "read", "lookup"):
        return False
    target = lookup.subject
    if target is None or target not in (value.value for value in call.values):
        return False
    return not any(
        other.subject == target and other.succeeded and not results.is_empty(other.result or "-")
        for other in recent
    )
