import pytest
from opentelemetry.trace import TracerProvider

import agentotel
from tests.sdk.chats import looping_run
from tests.sdk.receivers import strings

STANDARD_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


def test_importing_loads_no_command_server_or_report_code(program):
    loaded = program("import sys; agentotel.tool; print(*sys.modules)").stdout.split()
    assert "agentotel.sdk" in loaded
    heavy = ("agentotel.cli", "agentotel.collector", "agentotel.report", "agentotel.evaluation")
    heavy += ("aiohttp", "typer", "rich", "prometheus_client", "grpc", "openai", "pydantic")
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_a_second_init_changes_only_what_it_gives(traced):
    agentotel.init(capture_content=True)
    agentotel.init()
    looping_run()
    assert (len(traced.steps), traced.rules) == (4, ["repeated-call"])
    assert b"stock" in traced.exported()


def test_after_shutdown_nothing_is_traced(traced):
    agentotel.shutdown()
    looping_run()
    assert (traced.spans, traced.findings) == ([], [])


@pytest.mark.parametrize("variable", ["AGENTOTEL_DISABLED", "OTEL_SDK_DISABLED"])
def test_one_variable_switches_everything_off(http, export_to, monkeypatch, caplog, variable):
    monkeypatch.setenv(variable, " True ")
    export_to(http)
    looping_run()
    assert agentotel.flush()
    assert (http.spans, caplog.records) == ([], [])


@pytest.mark.parametrize(
    ("environment", "option", "captured"),
    [
        ({"AGENTOTEL_CAPTURE_CONTENT": "1"}, None, True),
        ({"AGENTOTEL_CAPTURE_CONTENT": "1"}, False, False),
        ({"AGENTOTEL_CAPTURE_CONTENT": "perhaps"}, None, False),
        ({STANDARD_CAPTURE: "span_only"}, None, True),
        ({STANDARD_CAPTURE: "EVENT_ONLY"}, None, False),
        ({}, "false", False),
    ],
)
def test_what_switches_capture_on(http, export_to, monkeypatch, environment, option, captured):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    export_to(http, capture_content=option)
    looping_run()
    assert agentotel.flush(20)
    assert (b"stock" in http.bodies["traces"][0]) is captured


def test_a_callback_that_would_never_be_awaited_is_pointed_out(traced, caplog):
    async def callback(finding):
        pass

    agentotel.init(on_finding=callback)
    assert "on_finding is ignored" in caplog.text


def test_a_provider_needs_nothing_but_tracers(traced):
    class Minimal(TracerProvider):
        def get_tracer(self, *args, **kwargs):
            return traced.provider.get_tracer(*args, **kwargs)

    agentotel.init(tracer_provider=Minimal())
    looping_run()
    assert agentotel.flush(20)
    assert len(traced.steps) == 4


def test_renaming_the_service_in_mid_run_loses_nothing(http, export_to):
    export_to(http, service_name="old")
    with agentotel.agent("a"):
        agentotel.init("new")
    with agentotel.agent("b"):
        pass
    agentotel.shutdown()
    services = {
        span.name: strings(resource.resource)["service.name"]
        for resource in http.resource_spans
        for span in resource.scope_spans[0].spans
        if span.name != "run summary"
    }
    assert services == {"invoke_agent a": "old", "invoke_agent b": "new"}


@pytest.mark.parametrize("early", ["", "agentotel.init()"], ids=["before init", "after init"])
def test_the_applications_providers_get_each_span_once_and_we_add_no_exporter(program, http, early):
    source = f"""
        from opentelemetry import metrics, trace
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import InMemoryMetricReader
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        {early}
        provider, spans, reader = TracerProvider(), InMemorySpanExporter(), InMemoryMetricReader()
        provider.add_span_processor(BatchSpanProcessor(spans))
        trace.set_tracer_provider(provider)
        metrics.set_meter_provider(MeterProvider([reader]))
        agentotel.init()
        agentotel.init()
        agentotel.tool("t")(lambda: 1)()
        assert agentotel.flush(20)
        assert trace.get_tracer_provider() is provider
        assert [span.name for span in spans.get_finished_spans()].count("execute_tool t") == 1
        assert "gen_ai.execute_tool.duration" in reader.get_metrics_data().to_json()
    """
    assert program(source, http.environment).stderr == ""
    assert (http.spans, http.metrics) == ([], [])
