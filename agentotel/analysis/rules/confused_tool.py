from rapidfuzz.fuzz import ratio

from agentotel.analysis import effects, results, schemas
from agentotel.analysis.calls import Call
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import ToolSpec

_SIMILAR = 60


class ConfusedTool(Rule):
    """A call was meant for a tool with a similar name.

    Its arguments fit that tool's schema and not its own, or it failed and the same arguments then
    worked on that tool. Trying a second search after an empty first one is no confusion.
    """

    name = "confused-tool"
    kind = Kind.TOOL_CONFUSION
    remedy = "Rename the two tools so that they differ, describe each, or offer only one of them."
    false_alarms = "A deliberate fallback from one tool to its twin."

    _failed: Call | None = None

    def on_request(self, call: Call) -> None:
        if not call.spec or not call.arguments or all(map(call.declares, call.arguments)):
            return
        if not call.spec.parameters or not schemas.violations(call.spec.parameters, call.arguments):
            return
        fitting = [spec for spec in (call.offered or {}).values() if _fits(call, spec)]
        twin = max(fitting, key=lambda spec: ratio(spec.name, call.name), default=None)
        if twin and _are_similar(twin.name, call.name):
            message = f"{call.label} was called with the arguments of `{twin.name}`."
            self.report(call, Severity.WARNING, message, str(call))

    def on_result(self, call: Call) -> None:
        earlier, self._failed = self._failed, call if call.failed else None
        if (
            earlier is None
            or call.failed
            or not call.values
            or results.is_empty(call.result or "-")
        ):
            return
        if earlier.step is call.step or earlier.name == call.name or earlier.effect != call.effect:
            return
        if earlier.unknown or _is_search(earlier) or results.is_outage(earlier.result or ""):
            return
        same = [value.value for value in earlier.values] == [value.value for value in call.values]
        if same and _are_similar(earlier.name, call.name):
            message = f"{earlier.label} failed where {call.label} was meant."
            self.report(earlier, Severity.WARNING, message, f"{earlier}, then {call}")


def _fits(call: Call, spec: ToolSpec) -> bool:
    properties = (spec.parameters or {}).get("properties")
    if not isinstance(properties, dict) or not properties.keys() >= (call.arguments or {}).keys():
        return False
    return schemas.violations(spec.parameters or {}, call.arguments) == []


def _are_similar(first: str, second: str) -> bool:
    return ratio(first.lower(), second.lower()) >= _SIMILAR


def _is_search(call: Call) -> bool:
    return effects.verb(call.name) in ("search", "find", "query")
