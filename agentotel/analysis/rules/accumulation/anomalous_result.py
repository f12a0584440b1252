from agentotel.analysis.history import schemas
from agentotel.analysis.history.calls import Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model import jsontext
from agentotel.model.finding import Kind, Severity
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step


class AnomalousResult(Rule):
    """A result does not fit the output schema that its tool declares.

    Example (fails with the - lines, is healthy with the + lines):
      tools: get_opening_hours()
      declare: get_opening_hours(returns={"type": "object", "required": ["opens"]})
    - call: get_opening_hours() -> {"closes": 17}
    + call: get_opening_hours() -> {"opens": 9}
    """

    name = "anomalous-result"
    kind = Kind.ERROR_ACCUMULATION
    remedy = "Validate results against the schema, and return a mismatch to the model as an error."
    false_alarms = "A schema that is out of date."
    checks_lone_calls = True

    @classmethod
    def may_fault_lone_call(cls, step: Step, arguments: object) -> bool:
        return step.spec is not None and step.spec.returns is not None

    def on_result(self, call: Call) -> None:
        schema = call.spec.returns if call.spec else None
        if schema is None or call.failed or call.result is None:
            return
        if call.execution and call.execution.partial:
            self.cannot_check(UncheckedReason.PARTIAL)
            return
        value = jsontext.parse(call.result)
        found = schemas.violations(schema, value)
        # A string result is recorded as it is, and MCP wraps what is no object in `result`.
        others = (call.result, {"result": value}, {"result": call.result})
        if found and all(schemas.violations(schema, other) for other in others):
            self.report(
                call.execution or call,
                Severity.WARNING,
                f"The result of {call.label} does not fit its output schema.",
                f"{call} → {excerpt(call.result)}: {excerpt(found[0].detail)}",
                subject=call.topic,
                tool=call.declared_name,
            )
