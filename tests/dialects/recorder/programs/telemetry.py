"""The Python programs share this OpenTelemetry set-up."""

import json
import pkgutil
import sys
from types import SimpleNamespace

from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

CONVERSATION_ID = "conv-1"


def start():
    """Start the exporters and instrumentors, and return the job that the recorder passed."""
    job = SimpleNamespace(**json.loads(sys.argv[1]))
    tracer_provider = TracerProvider()
    trace.set_tracer_provider(tracer_provider)
    if job.options.get("langfuse"):
        from langfuse import Langfuse

        # Langfuse adds its own exporter, which by default drops the application's root span.
        Langfuse(should_export_span=lambda span: True)
    else:
        tracer_provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    logger_provider = LoggerProvider()
    if job.logs:
        logger_provider.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    _logs.set_logger_provider(logger_provider)
    for name in job.instrumentors:
        instrumentor = pkgutil.resolve_name(name)
        instrumentor().instrument()
    return job


def flush():
    trace.get_tracer_provider().force_flush()
    _logs.get_logger_provider().force_flush()
