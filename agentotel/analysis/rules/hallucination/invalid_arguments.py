from agentotel.analysis.history import schemas
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.rules.hallucination.unknown_tool import UnknownTool
from agentotel.analysis.rules.slips import SlipRule
from agentotel.model.finding import Kind
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step

_FAULTS = {
    "required": "is missing",
    "type": "has the wrong type",
    "enum": "is not one of the allowed values",
    "additionalProperties": "is not in the schema",
}


class InvalidArguments(SlipRule):
    """A call's arguments are not a JSON object, or do not fit the tool's schema.

    The schema is the one offered to the model, or else the one in the tool's signature. It is a
    warning once the agent has put the call right, or a read accepted it, and otherwise an error.

    Example (fails with the - lines, is healthy with the + lines):
      tools: cancel_loan(loan_id)
      user: Cancel loan LN-4021.
    - call: cancel_loan() -> Error: bad input
    + call: cancel_loan(loan_id="LN-4021") -> ok
    """

    name = "invalid-arguments"
    kind = Kind.TOOL_HALLUCINATION
    remedy = "Validate the arguments before running the tool, and return the error to the model."
    false_alarms = "A schema that is stricter than its tool, which converts what it is given."
    runs_after = (UnknownTool,)  # A call's tool is judged before its arguments.
    checks_lone_calls = True

    @classmethod
    def may_fault_lone_call(cls, step: Step, arguments: object) -> bool:
        schema = step.spec.parameters if step.spec else None
        if step.partial or schema is None:
            return bool(step.partial)
        return bool(schemas.violations(schema, arguments))

    def on_request(self, call: Call) -> None:
        if call.raw_arguments is None or call.unknown:
            return
        if call.step.partial:
            self.cannot_check(UncheckedReason.PARTIAL)
        elif call.arguments is None:
            # A reply that ran out of tokens is reported as that.
            if call.asked and call.step.finish_reason != "length" and not call.step.interruption:
                message = f"The arguments for {call.label} are not a JSON object."
                self.hold(call, message, str(call), subject=message)
        else:
            self._check_schema(call)

    def _check_schema(self, call: Call) -> None:
        schema = call.spec.parameters if call.spec else None
        found = None if schema is None else schemas.violations(schema, call.arguments)
        if found is None:
            if call.arguments and call.asked:
                self.cannot_check(UncheckedReason.NO_TOOL_DEFINITIONS)
            return
        # Models send null for "left out", and tools take it so.
        required = (schema or {}).get("required") or ()
        given = call.arguments or {}
        found = [v for v in found if v.name in required or given.get(v.name or "", 0) is not None]
        if not call.asked:
            # These were Python objects, which their JSON copies only resemble.
            found = [v for v in found if not v.nested and not _is_object(given.get(v.name or ""))]
        if found:
            faults = dict.fromkeys(
                f"{call.argument_label(v.name or '')} {_FAULTS.get(v.keyword, 'breaks its schema')}"
                for v in found
            )
            details = excerpt("; ".join(violation.detail for violation in found))
            message = f"The arguments for {call.label} are invalid: {'; '.join(faults)}."
            self.hold(call, message, f"{call}: {details}", subject=message, argument=found[0].name)


def _is_object(value: object) -> bool:
    return isinstance(value, dict) or (isinstance(value, str) and value[:1] + value[-1:] == "<>")
