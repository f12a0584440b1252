"""Findings as `gen_ai.evaluation.result` events, for backends that show evaluations."""

import time
from dataclasses import replace

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.logs.v1 import logs_pb2

from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names

EVENT = "gen_ai.evaluation.result"
EXPLANATION = "gen_ai.evaluation.explanation"
_SHARED = (names.FINDING_ID, names.FINDING_KIND, names.FINDING_SEVERITY, names.FINDING_REMEDY)


def of_finding(span: Span) -> Span:
    """The finding's span with an event's attributes, which hold no evidence."""
    attributes = {
        "gen_ai.evaluation.name": span.attributes[names.FINDING_RULE],
        "gen_ai.evaluation.score.label": span.attributes[names.FINDING_SEVERITY],
        EXPLANATION: span.attributes[names.FINDING_MESSAGE],
    }
    attributes |= {name: span.attributes[name] for name in _SHARED}
    return replace(span, attributes=attributes, scope=names.SCOPE, events=[], links=[])


def write(events: list[Span]) -> ExportLogsServiceRequest:
    request, now = ExportLogsServiceRequest(), time.time_ns()
    for resource_spans in otlp_proto.write(events).resource_spans:
        resource_logs = request.resource_logs.add(resource=resource_spans.resource)
        for scope_spans in resource_spans.scope_spans:
            records = resource_logs.scope_logs.add(scope=scope_spans.scope).log_records
            for span in scope_spans.spans:
                failed = span.status.code == span.status.STATUS_CODE_ERROR
                records.add(
                    event_name=EVENT,
                    time_unix_nano=now,
                    observed_time_unix_nano=now,
                    severity_number=(
                        logs_pb2.SEVERITY_NUMBER_ERROR if failed else logs_pb2.SEVERITY_NUMBER_WARN
                    ),
                    trace_id=span.trace_id,
                    span_id=span.parent_span_id,  # The step that is evaluated.
                    attributes=span.attributes,
                )
    return request
