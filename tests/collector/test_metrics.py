import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

import agentotel
from agentotel.collector.metrics import definitions
from agentotel.formats.otlp.otlp_proto import read_attributes
from tests.collector.support import SECRET, agent_run, encode, model_call, until


@pytest.fixture
async def processor(unstarted):
    await unstarted.start(idle_seconds=0.1, metrics_seconds=0.1)
    return unstarted


async def close(processor, hop, *runs):
    await processor.post(encode([span for run in runs for span in run]))
    await until(lambda: len(hop.summaries) == len(runs))


async def test_a_run_is_counted_once_with_its_cost_and_an_exemplar(processor, hop):
    run = agent_run()
    run.insert(0, model_call(run[-1]))
    await processor.post(encode(run))
    await close(processor, hop, run, agent_run(2, failing=False))
    await processor.post(encode(run))

    metric, failed = processor.metric, {"service": "shop", "agent": "support", "verdict": "failed"}
    assert await metric("runs_total") == 2
    assert await metric("runs_by_tool_calls_total", tool_calls="03-05", **failed) == 1
    assert await metric("runs_by_handoffs_total", handoffs="0", **failed) == 1
    assert await metric("tokens_total", type="input", model="gpt-4o", **failed) == 1000
    assert await metric("cost_usd_total", **failed) == pytest.approx(0.0035)
    assert await metric("tool_duration_seconds_count", tool="get_order", outcome="error") == 5
    assert await metric("tool_duration_seconds_count", tool="get_order", outcome="ok") == 2
    assert await metric("unchecked_total", rule="invented-argument") >= 1
    (finding,) = await processor.samples("findings_total", rule="repeated-call")
    assert (finding.value, finding.exemplar.labels["trace_id"]) == (1, run[0].trace_id)
    assert (finding.labels["agent"], finding.labels["tool"]) == ("support", "get_order")


async def test_policy_decisions_and_handoffs_of_the_sdk(processor, traced):
    @agentotel.policy_check
    def within_limit(amount):
        return amount < 100

    @agentotel.agent
    def billing(question):
        return str([within_limit(amount) for amount in (1, 2, 500)])

    @agentotel.agent
    def triage(question):
        return billing(question)

    triage("Refund?")
    await processor.post(traced.exported())
    await processor.until_metric("runs_total", 1)
    check = {"check": "within_limit", "agent": "billing"}
    assert await processor.metric("policy_decisions_total", decision="allow", **check) == 2
    assert await processor.metric("policy_decisions_total", decision="deny", **check) == 1
    assert await processor.metric("runs_by_handoffs_total", agent="triage", handoffs="1") == 1


async def test_a_tool_that_the_model_made_up_is_no_label(processor, hop):
    run = agent_run(1)
    run[0].attributes["gen_ai.tool.name"] = SECRET
    await close(processor, hop, run)
    assert await processor.metric("tool_duration_seconds_count", tool="other") == 1
    assert SECRET.encode() not in (await processor.request("GET", "/metrics")).body


@pytest.mark.parametrize("limit", ["MAX_VALUES", "MAX_SERIES"])
async def test_labels_are_bounded_and_nothing_goes_uncounted(processor, hop, monkeypatch, limit):
    monkeypatch.setattr(definitions, limit, 3)
    run = agent_run(20, failing=False)
    for span in run[:-1]:
        span.attributes["gen_ai.tool.name"] = f'tool"\n{span.span_id}'
    await close(processor, hop, run)
    counts = await processor.samples("tool_duration_seconds_count")
    assert sorted(sample.value for sample in counts) == [1, 1, 1, 17]
    assert await processor.metric("label_overflows_total", label="tool") == 17


async def test_the_same_metrics_go_out_over_otlp(processor, hop):
    await close(processor, hop, run := agent_run(3, failing=False))
    await processor.stop()
    request = ExportMetricsServiceRequest.FromString(hop.bodies("metrics")[-1][0])
    sent = {m.name: m for m in request.resource_metrics[0].scope_metrics[0].metrics}
    runs = sent["agentotel_collector_runs"].sum
    (point,) = runs.data_points
    assert (runs.is_monotonic, point.as_double) == (True, 1)
    assert read_attributes(point.attributes)["agent"] == "support"
    assert point.exemplars[0].trace_id.hex() == run[0].trace_id
    (point,) = sent["agentotel_collector_tool_duration_seconds"].histogram.data_points
    assert point.count == point.bucket_counts[0] == sum(point.bucket_counts) == 3
    assert len(point.bucket_counts) == len(point.explicit_bounds) + 1
    assert sent["agentotel_collector_open_runs"].gauge.data_points[0].as_double == 0


async def test_a_finding_is_also_an_evaluation_event_without_evidence(unstarted, hop):
    await unstarted.start(export_evidence=True)
    for body in [encode(agent_run())] * 2:
        await unstarted.post(body)
    await unstarted.stop()
    (span,) = hop.findings("repeated-call")
    events = {
        read_attributes(record.attributes)["gen_ai.evaluation.name"]: record
        for record in hop.log_records
    }
    assert len(events) == len(hop.log_records) == len(unstarted.shown)
    event = events["repeated-call"]
    assert event.event_name == "gen_ai.evaluation.result"
    assert (event.trace_id.hex(), event.span_id.hex()) == (span.trace_id, span.parent_id)
    assert read_attributes(event.attributes)["gen_ai.evaluation.explanation"] == span.status_message
    assert SECRET not in str(hop.log_records)


async def test_a_tool_that_returns_an_error_in_a_successful_span_counts_as_failed(processor, hop):
    run = agent_run()
    for span in run:
        span.failed = False
    await close(processor, hop, run)
    assert await processor.metric("tool_duration_seconds_count", outcome="error") == 5
