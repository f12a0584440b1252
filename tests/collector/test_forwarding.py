import asyncio
import logging

import grpc
import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from agentotel.collector import pipeline
from tests.collector.support import JSON, PROTOBUF, agent_run, encode, until

ONE_EMPTY_RESOURCE = b"\n\x00"


async def test_the_answer_and_the_analysis_wait_for_the_next_hop(processor, hop):
    hop.gate.clear()
    posting = asyncio.create_task(processor.post(encode(agent_run())))
    await until(lambda: hop.attempts)
    assert await processor.metric("open_runs") == 0
    assert not posting.done()
    hop.gate.set()
    assert (await posting).status == 200
    assert await processor.metric("open_runs") == 1


@pytest.mark.parametrize(
    ("answer", "status"),
    [(503, 503), (429, 503), (500, 503), (401, 503), (404, 503), (302, 503), (400, 400)],
)
async def test_only_bad_data_is_refused_for_good(processor, hop, answer, status):
    hop.answer = lambda _: web.Response(status=answer, headers={"Retry-After": "2"})
    response = await processor.post(encode(agent_run()))
    assert response.status == status
    assert response.headers.get("Retry-After") == ("2" if status == 503 else None)
    assert await processor.metric("open_runs") == 0


async def test_a_web_page_is_no_receipt(processor, hop):
    hop.answer = lambda _: web.Response(text="<html>", content_type="text/html")
    assert (await processor.post(encode(agent_run()))).status == 503


async def test_a_next_hop_that_is_down_is_retryable_and_logged_once(unstarted, hop, caplog):
    await unstarted.start(forward=hop.url.replace("://", "://user:hunter2@"))
    await hop.runner.cleanup()
    response = await unstarted.post(encode(agent_run()))
    assert response.status == 503
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await unstarted.call(encode(agent_run()))
    assert refusal.value.code() is grpc.StatusCode.UNAVAILABLE
    assert caplog.text.count("Cannot forward traces") == 1
    assert "hunter2" not in caplog.text + str(response.body)


async def test_a_partial_success_reaches_the_client(processor, hop):
    reply = ExportTraceServiceResponse(partial_success={"rejected_spans": 2}).SerializeToString()
    hop.answer = lambda _: web.Response(body=reply, content_type=PROTOBUF)
    assert (await processor.post(encode(agent_run()))).body == reply
    assert await processor.call(encode(agent_run())) == reply


@pytest.mark.parametrize("path", ["/otlp", "/otlp/", "/otlp/v1/traces"])
async def test_metrics_and_logs_pass_through(unstarted, hop, path):
    await unstarted.start(forward=hop.url + path)
    await unstarted.post(b'{"resourceMetrics":[]}', JSON, signal="metrics")
    await unstarted.call(ONE_EMPTY_RESOURCE, "logs.v1.LogsService")
    assert [(path, body) for path, _, body in hop.requests] == [
        ("/otlp/v1/metrics", b'{"resourceMetrics":[]}'),
        ("/otlp/v1/logs", ONE_EMPTY_RESOURCE),
    ]


async def test_a_next_hop_for_traces_only_fails_no_client(processor, hop, caplog):
    hop.answer = lambda _: web.Response(status=404)
    for _ in range(3):
        assert (await processor.post(ONE_EMPTY_RESOURCE, signal="metrics")).status == 200
        await processor.call(ONE_EMPTY_RESOURCE, "metrics.v1.MetricsService")
    assert len([record for record in caplog.records if record.levelno >= logging.WARNING]) == 1
    assert await processor.metric("discarded_requests_total", signal="metrics") == 6


async def test_a_slow_next_hop_gives_back_pressure(processor, hop, monkeypatch):
    body = encode(agent_run(failing=False))
    monkeypatch.setattr(pipeline, "MAX_BYTES_IN_FLIGHT", len(body))
    hop.gate.clear()
    first = asyncio.create_task(processor.post(body))
    await until(lambda: hop.attempts)
    assert (await processor.post(body)).status == 503
    hop.gate.set()
    await first
    assert (await processor.post(body)).status == 200


async def test_spans_are_analysed_though_their_client_hung_up(processor, hop):
    hop.gate.clear()
    calling = asyncio.create_task(processor.call(encode(agent_run())))
    await until(lambda: hop.attempts)
    calling.cancel()
    await asyncio.sleep(0.1)
    hop.gate.set()
    await until(lambda: hop.findings("repeated-call"))


async def test_stopping_finishes_the_requests_in_flight(processor, hop):
    hop.gate.clear()
    posting = asyncio.create_task(processor.post(encode(agent_run())))
    calling = asyncio.create_task(processor.call(encode(agent_run())))
    await until(lambda: hop.attempts == 2)
    stopping = asyncio.create_task(processor.stop())
    await asyncio.sleep(0.1)
    hop.gate.set()
    await stopping
    assert ((await posting).status, await calling) == (200, b"")
    assert len(hop.findings("repeated-call")) == len(hop.summaries) == 2
