from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.runs.table import RunTable


def records(traced):
    """What a processor would read of the exported spans."""
    spans = otlp_proto.read(ExportTraceServiceRequest.FromString(traced.exported()))
    return [dialects.read(span) for span in spans]


def stream(batches):
    """The findings that a processor reports, as it is sent one batch after another."""
    table = RunTable()
    updates = [table.add(batch, now=0) for batch in batches] + [table.expire(now=10**6)]
    return [entry.finding for update in updates for entry in update.found]
