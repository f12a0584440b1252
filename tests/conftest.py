import os
from dataclasses import dataclass, field

import pytest
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import agentotel
from agentotel.analysis import registry, risk_model
from agentotel.sdk.declared import private_tools
from agentotel.sdk.preload import preloader


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    """No test reads the developer's settings or reaches their endpoints."""
    for name in os.environ.copy():
        if name.startswith(("OTEL_", "AGENTOTEL_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def default_analysis():
    """A command that ran in this process leaves its rules and risk model in force."""
    yield
    if registry.custom():
        registry.use(())
    risk_model.use(None)


@pytest.fixture(autouse=True)
def no_loading_left_over():
    """What an earlier test's `init()` began to load would count as this test's memory."""
    preloader.wait()


@dataclass
class Traced:
    """The SDK, in strict mode, joined to providers that keep everything in memory."""

    provider: TracerProvider = field(default_factory=lambda: TracerProvider(shutdown_on_exit=False))
    exporter: InMemorySpanExporter = field(default_factory=InMemorySpanExporter)
    metrics: InMemoryMetricReader = field(default_factory=InMemoryMetricReader)
    findings: list = field(default_factory=list)

    @property
    def spans(self):
        return list(self.exporter.get_finished_spans())

    @property
    def steps(self):
        """The spans that are neither findings nor summaries."""
        return [span for span in self.spans if "agentotel.step.kind" in span.attributes]

    @property
    def rules(self):
        return [finding.rule for finding in self.findings]

    def span(self, name):
        (span,) = [span for span in self.spans if span.name == name]
        return span

    def exported(self):
        """The spans as an OTLP protobuf request."""
        return encode_spans(self.spans).SerializeToString()


@pytest.fixture
def traced():
    """Call `agentotel.init(...)` again in the test to change an option."""
    traced, declared_private = Traced(), private_tools.copy()
    traced.provider.add_span_processor(SimpleSpanProcessor(traced.exporter))
    agentotel.init(
        tracer_provider=traced.provider,
        meter_provider=MeterProvider([traced.metrics], shutdown_on_exit=False),
        on_finding=traced.findings.append,
        strict=True,
    )
    yield traced
    agentotel.shutdown()
    private_tools.intersection_update(declared_private)
    assert not trace.get_current_span().get_span_context().is_valid, "a span was left current"
