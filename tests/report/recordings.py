"""Runs with spans, times, releases and turns, recorded by the SDK."""

from pathlib import Path

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import agentotel
from agentotel.formats.otlp import otlp_json

RECORDINGS = Path(__file__).parents[1] / "dialects" / "recordings"
VERCEL_RETRIES = str(RECORDINGS / "vercel-ai" / "retry_loop.jsonl.gz")


@agentotel.tool(effect="write")
def reserve(seats: int) -> dict:
    return {"reserved": seats}


@agentotel.agent
def box_office(message: str, seats: int = 0) -> str:
    if seats:
        reserve(seats)
    return "Noted."


def record_trials(*seats_by_trial):
    """Each trial has three turns, and passes if the second reserves two seats."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    agentotel.init(tracer_provider=provider, capture_content=True, strict=True)
    for trial, seats in enumerate(seats_by_trial):
        with agentotel.run_attributes(
            conversation_id=f"call-{trial}",
            task_id="tickets",
            trial=trial,
            trial_id=f"attempt-{trial}",
            outcome="success" if seats == 2 else "failure",
        ):
            box_office("Hello")
            box_office("Two seats, please", seats)
            box_office("Goodbye")
    agentotel.shutdown()
    Path("trials.jsonl").write_bytes(otlp_json.line(encode_spans(exporter.get_finished_spans())))
    return "trials.jsonl"
