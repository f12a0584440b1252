"""The SDK's metrics. They are recorded whether or not the trace is sampled."""

from opentelemetry.context import Context
from opentelemetry.metrics import Meter

from agentotel.formats.spans.span import Attributes
from agentotel.formats.spans.steps import NAME_ATTRIBUTE
from agentotel.model import attributes as names
from agentotel.model.finding import Finding
from agentotel.model.jsontext import well_formed
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import OUTCOME

# The boundaries that the GenAI conventions advise.
_SECONDS = [0.01 * 2**power for power in range(14)]
_TOKENS = [4**power for power in range(14)]
DURATIONS = {
    StepKind.MODEL: "gen_ai.client.operation.duration",
    StepKind.TOOL: "gen_ai.execute_tool.duration",
    StepKind.AGENT: "gen_ai.invoke_agent.duration",
}
TOKEN_USAGE = "gen_ai.client.token.usage"
COST = "agentotel.cost"
FINDINGS = "agentotel.findings"
FEEDBACK = "agentotel.feedback"
_MODEL_LABELS = {
    "operation": names.OPERATION,
    "provider": names.PROVIDER,
    "response_model": names.RESPONSE_MODEL,
    "server_address": names.SERVER_ADDRESS,
    "server_port": names.SERVER_PORT,
}


class Instruments:
    def __init__(self, meter: Meter) -> None:
        self._durations = {
            kind: meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_SECONDS)
            for kind, name in DURATIONS.items()
        }
        self._tokens = meter.create_histogram(
            TOKEN_USAGE, "{token}", explicit_bucket_boundaries_advisory=_TOKENS
        )
        self._cost = meter.create_counter(COST, "{USD}")
        self._findings = meter.create_counter(FINDINGS, "{finding}")
        self._feedback = meter.create_counter(FEEDBACK, "{feedback}")

    def record_feedback(self, outcome: str, context: Context) -> None:
        self._feedback.add(1, {names.RUN_ATTRIBUTE_PREFIX + OUTCOME: outcome}, context)

    def record_step(self, step: Step, name: str, context: Context) -> None:
        if step.kind not in self._durations:
            return
        labels: Attributes = {NAME_ATTRIBUTE[step.kind]: name}
        if step.kind is StepKind.MODEL:
            for field, attribute in _MODEL_LABELS.items():
                if value := getattr(step, field):
                    labels[attribute] = well_formed(value) if isinstance(value, str) else value
            for direction, count in (("input", step.input_tokens), ("output", step.output_tokens)):
                if count is not None:
                    self._tokens.record(count, labels | {names.TOKEN_TYPE: direction}, context)
            if step.cost is not None:
                self._cost.add(step.cost, labels, context)
        if step.error:
            labels[names.ERROR_TYPE] = step.error
        self._durations[step.kind].record((step.end - step.start) / 1e9, labels, context)

    def record_finding(self, finding: Finding, context: Context) -> None:
        labels = {
            names.FINDING_KIND: finding.kind.value,
            names.FINDING_RULE: finding.rule,
            names.FINDING_SEVERITY: finding.severity.value,
        }
        self._findings.add(1, labels, context)
