import contextlib
import logging

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from opentelemetry.trace import NoOpTracerProvider, StatusCode

import agentotel
from agentotel.sdk import runtime
from agentotel.sdk.tracing import run
from tests.sdk.chats import ask, looping_run


def points(traced):
    (resource,) = traced.metrics.get_metrics_data().resource_metrics
    return {
        (metric.name, metric.unit): metric.data.data_points
        for scope in resource.scope_metrics
        for metric in scope.metrics
    }


def test_a_finding_reaches_the_span_logger_and_callback_while_the_run_goes_on(traced, caplog):
    with agentotel.agent("outer"):
        looping_run()
        (finding,) = traced.findings
        span = traced.span("finding repeated-call")
    assert "stock" in finding.evidence
    assert span.parent == traced.steps[2].context
    assert span.status.status_code is StatusCode.ERROR
    assert span.attributes["agentotel.finding.id"] == finding.id
    (record,) = caplog.records
    assert (record.name, record.levelno) == ("agentotel", logging.ERROR)
    assert finding.message in record.message
    assert finding.trace_id in record.message
    assert traced.span("run summary").attributes["agentotel.run.verdict"] == "failed"


def test_a_failing_callback_does_not_reach_the_application(traced, caplog):
    agentotel.init(on_finding=lambda _: 1 / 0, strict=False)
    looping_run()
    assert "ZeroDivisionError" in caplog.text
    assert len(traced.steps) == 4


def test_with_detection_off_the_spans_leave_the_check_to_the_processor(traced):
    agentotel.init(detect=False)
    looping_run()
    assert traced.findings == []
    assert ["agentotel.run.checked" in span.attributes for span in traced.spans] == [False] * 4


@pytest.mark.parametrize("no_op", [False, True], ids=["unsampled", "no-op provider"])
def test_a_run_without_spans_is_still_checked_and_counted(traced, no_op):
    unsampled = TracerProvider(ALWAYS_OFF, shutdown_on_exit=False)
    unsampled.add_span_processor(SimpleSpanProcessor(traced.exporter))
    agentotel.init(tracer_provider=NoOpTracerProvider() if no_op else unsampled)
    looping_run()
    assert (traced.spans, traced.rules) == ([], ["repeated-call"])
    (count,) = points(traced)["agentotel.findings", "{finding}"]
    assert (count.value, count.attributes["agentotel.finding.kind"]) == (1, "recovery_loop")


def test_metrics_follow_the_conventions(traced):
    with agentotel.agent("support"):
        ask(["Hi"], "Hello", input_tokens=10, output_tokens=5)
        with contextlib.suppress(OSError), agentotel.tool("pay"):
            raise OSError
    recorded = points(traced)
    tokens = recorded["gen_ai.client.token.usage", "{token}"]
    assert {p.attributes["gen_ai.token.type"]: p.sum for p in tokens} == {"input": 10, "output": 5}
    (model,) = recorded["gen_ai.client.operation.duration", "s"]
    assert model.attributes == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "acme",
        "gen_ai.request.model": "small",
    }
    span = traced.span("chat small")
    assert model.sum == (span.end_time - span.start_time) / 1e9
    assert (model.explicit_bounds[0], model.explicit_bounds[-1]) == (0.01, 81.92)
    (tool,) = recorded["gen_ai.execute_tool.duration", "s"]
    assert tool.attributes == {"gen_ai.tool.name": "pay", "error.type": "OSError"}
    (agent,) = recorded["gen_ai.invoke_agent.duration", "s"]
    assert agent.attributes == {"gen_ai.agent.name": "support"}


@pytest.mark.parametrize("bulk", ["input", "output"])
def test_past_the_memory_cap_the_oldest_run_is_traced_but_not_checked(traced, monkeypatch, bulk):
    monkeypatch.setattr(run, "MAX_BYTES", 300_000)
    size = {"input": 200_000, "output": 35_000}[bulk]

    @agentotel.agent
    def waiting():
        content = {"input": {}, "output": "ok"} | {bulk: {"text": "word " * (size // 5)}}
        with agentotel.tool("bulky", input=content["input"]) as step:
            step.record(output=content["output"])
        yield
        looping_run()

    oldest, newest = waiting(), waiting()
    next(oldest), next(newest)
    assert traced.span("run summary").attributes["agentotel.run.verdict"] == "incomplete"
    list(oldest)
    assert (len(traced.steps), traced.rules) == (7, [])
    list(newest)
    assert "repeated-call" in traced.rules
    assert runtime.active.open_runs.size == 0
