import asyncio
from dataclasses import replace

import pytest
from aiohttp import web

import agentotel
from agentotel.analysis.rules.loops.repeated_call import RepeatedCall
from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.non_agent_spans import NonAgentSpans, decode
from agentotel.collector.otlp.next_hop import HttpHop
from agentotel.collector.output.outbox import Outbox
from agentotel.collector.settings import DEFAULT_HTTP, Settings
from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model.faults import Guard
from agentotel.runs.sizes import TraceBuffer
from agentotel.runs.table import RunTable
from tests.collector.support import SECRET, agent_run, encode, until


async def test_a_finding_goes_out_once_while_the_run_is_going(processor, hop):
    *calls, root = agent_run()
    for call in calls + calls:
        await processor.post(encode([call]))
    (finding,) = await until(lambda: hop.findings("repeated-call"))
    assert finding.parent_id in [call.span_id for call in calls]
    assert (finding.trace_id, finding.resource) == (root.trace_id, root.resource)
    await processor.post(encode([root]))
    assert await processor.metric("findings_total", rule="repeated-call") == 1
    await processor.stop()
    assert len(hop.findings("repeated-call")) == len(hop.summaries) == 1


@pytest.mark.parametrize("asked", [False, True])
async def test_evidence_is_exported_only_when_asked(unstarted, hop, asked):
    await unstarted.start(export_evidence=asked)
    await unstarted.post(encode(agent_run()))
    await unstarted.stop()
    assert hop.findings("repeated-call")
    assert any(SECRET.encode() in body for _, _, body in hop.requests[1:]) == asked


async def test_a_silent_run_is_closed_as_abandoned(unstarted, hop):
    await unstarted.start(idle_seconds=0.1)
    await unstarted.post(encode(agent_run(2, failing=False)[:-1]))
    await until(lambda: hop.summaries)
    assert len(hop.findings("abandoned-run")) == 1
    async with asyncio.timeout(30):  # It gets some more time to end before it is counted.
        while not await unstarted.metric("runs_total"):
            await asyncio.sleep(0.05)
    assert await unstarted.metric("runs_total", verdict="warning") == 1


async def test_our_own_stop_is_not_the_agents_fault(processor, hop):
    await processor.post(encode(agent_run(2, failing=False)[:-1]))
    await processor.stop()
    assert [span.attributes["agentotel.run.verdict"] for span in hop.summaries] == ["incomplete"]
    assert not processor.shown


async def test_an_outage_of_the_next_hop_is_not_the_agents_silence(unstarted, hop):
    await unstarted.start(idle_seconds=1)
    *calls, root = agent_run(2, failing=False)
    await unstarted.post(encode(calls))
    working, hop.answer = hop.answer, lambda _: web.Response(status=503)
    assert (await unstarted.post(encode([root]))).status == 503
    await asyncio.sleep(1.3)
    hop.answer = working
    await unstarted.post(encode([root]))
    await unstarted.stop()
    assert [span.attributes["agentotel.run.ending"] for span in hop.summaries] == ["finished"]
    assert not unstarted.shown


async def test_findings_wait_for_a_next_hop_that_is_down(processor, hop):
    working = hop.answer
    hop.answer = lambda request: web.Response(status=503) if hop.requests else working(request)
    await processor.post(encode(agent_run()[:-1]))
    await until(lambda: hop.attempts >= 3)
    assert await processor.metric("queued", signal="traces") >= 1
    hop.answer = working
    assert len(await until(lambda: hop.findings("repeated-call"))) == 1


async def test_a_full_queue_drops_summaries_first_and_counts_them(hop):
    metrics = Metrics()
    destination = HttpHop(hop.url, Settings(DEFAULT_HTTP, None), metrics)
    outbox = Outbox(destination, "traces", metrics, Guard(metrics.faults.inc), limit=3)
    findings, summaries = agent_run(1), agent_run(2)
    outbox.put(findings, summaries)
    await outbox.close(30)
    await destination.close()
    assert hop.spans == [*findings, summaries[-1]]
    name = "agentotel_collector_added_total"
    assert metrics.registry.get_sample_value(name, {"signal": "traces", "outcome": "dropped"}) == 2


@pytest.mark.parametrize(
    ("owner", "name"), [(RepeatedCall, "__init__"), (dialects, "read"), (RunTable, "add")]
)
async def test_a_fault_is_counted_and_stops_no_forwarding(
    processor, hop, monkeypatch, caplog, owner, name
):
    def broken(*_):
        raise RuntimeError(SECRET)

    monkeypatch.setattr(owner, name, broken)
    for _ in range(2):
        body = encode(agent_run())
        assert (await processor.post(body)).status == 200
        assert body in [forwarded for _, _, forwarded in hop.requests]
    assert await processor.metric("faults_total") >= 2
    assert "RuntimeError" in caplog.text
    assert SECRET not in caplog.text


async def test_the_sdks_findings_are_shown_and_not_made_again(processor, hop, traced):
    @agentotel.tool
    def get_order(order: str):
        return {"error": "timeout"}

    @agentotel.agent
    def support(question):
        return [get_order("A-1") for _ in range(5)] and "I could not look it up."

    support("Where is A-1?")
    await processor.post(traced.exported())
    assert await processor.metric("findings_total", rule="repeated-call", found_by="upstream") == 1
    await processor.stop()
    assert [finding.id for finding in processor.shown] == [f.id for f in traced.findings]
    assert len(hop.bodies("traces")) == 1


@pytest.mark.parametrize("root_first", [True, False])
async def test_a_web_span_in_a_request_of_its_own_still_ends_the_run(processor, hop, root_first):
    *tools, root = agent_run(2, failing=False)
    served = replace(root, name="GET /help", attributes={"http.route": "/help"}, scope="web")
    other_trace = replace(served, trace_id="ab" * 16)
    requests = [[served, other_trace], tools]
    for spans in requests if root_first else reversed(requests):
        await processor.post(encode(spans))
    assert await processor.metric("spans_total") == 4
    await processor.stop()
    (summary,) = hop.summaries
    assert (summary.parent_id, summary.resource) == (root.span_id, root.resource)
    assert summary.attributes["agentotel.run.ending"] == "finished"


def test_only_the_latest_web_spans_are_remembered():
    recent, traces = TraceBuffer(max_bytes=20_000), [f"{number:032x}" for number in range(1, 200)]
    for trace_id in traces:
        batch = NonAgentSpans()
        assert (
            batch.sort_out(otlp_proto.write([Span(trace_id, "1" * 16, None, "GET", 1, 2, {})]))
            == []
        )
        recent.hold(batch.traces, batch.size)
    kept = [span.trace_id for id_ in traces for span in decode(recent.take(bytes.fromhex(id_)))]
    assert 20 < len(kept) < 70
    assert kept == traces[-len(kept) :]


def test_a_loop_late_in_a_long_run_is_reported_at_once():
    table, (*healthy, _), (*loop, _) = RunTable(), agent_run(600, failing=False), agent_run(603)
    looping = [replace(span, trace_id=healthy[0].trace_id) for span in loop[600:]]
    found = [table.add([dialects.read(span)], now=0).found for span in healthy + looping]
    assert [[each.finding.rule for each in update] for update in found if update] == [
        ["repeated-call"]
    ]
    assert found[-1]
