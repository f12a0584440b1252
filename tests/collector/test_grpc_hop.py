import gzip
import json
from types import SimpleNamespace

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from agentotel.collector.otlp.refusal import grpc_retry_after
from agentotel.formats.otlp import otlp_proto
from tests.collector.support import JSON, PROTOBUF, agent_run, encode, until


@pytest.fixture
async def backend():
    """A gRPC server on the official stubs that, like Jaeger, takes only traces."""
    state = SimpleNamespace(spans=[], metadata={}, abort=None, reply={})

    async def export(request, context):
        if state.abort:
            await context.abort(*state.abort)
        state.spans += otlp_proto.read(request)
        state.metadata = dict(context.invocation_metadata())
        return trace_service_pb2.ExportTraceServiceResponse(**state.reply)

    state.server = server = grpc.aio.server()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(
        SimpleNamespace(Export=export), server
    )
    state.url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    yield state
    await server.stop(0)


@pytest.fixture
async def processor(backend, unstarted):
    await unstarted.start(forward=backend.url, forward_headers={"x-api-key": "k 1"})
    yield unstarted
    await unstarted.stop()


@pytest.mark.parametrize("content_type", [PROTOBUF, JSON])
@pytest.mark.parametrize(("encoding", "compress"), [(None, bytes), ("gzip", gzip.compress)])
async def test_spans_and_findings_arrive(processor, backend, content_type, encoding, compress):
    spans = agent_run()
    body = compress(encode(spans, content_type))
    assert (await processor.post(body, content_type, encoding)).status == 200
    assert backend.spans[: len(spans)] == spans
    assert backend.metadata["x-api-key"] == "k 1"
    await until(lambda: "finding repeated-call" in [span.name for span in backend.spans])


async def test_a_partial_success_reaches_a_json_client_as_json(processor, backend):
    backend.reply = {"partial_success": {"rejected_spans": 2}}
    response = await processor.post(encode(agent_run(failing=False), JSON), JSON)
    assert json.loads(response.body) == {"partialSuccess": {"rejectedSpans": "2"}}


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("UNAVAILABLE", 503),
        ("UNAUTHENTICATED", 503),
        ("UNIMPLEMENTED", 503),
        ("INVALID_ARGUMENT", 400),
        ("RESOURCE_EXHAUSTED", 413),
    ],
)
async def test_only_bad_data_is_refused_for_good(processor, backend, code, status):
    backend.abort = grpc.StatusCode[code], "no"
    assert (await processor.post(encode(agent_run()))).status == status
    assert await processor.metric("open_runs") == 0


async def test_throttling_reaches_both_kinds_of_client(processor, backend):
    status = Status(code=8)
    status.details.add().Pack(RetryInfo(retry_delay={"seconds": 3}))
    trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    backend.abort = grpc.StatusCode.RESOURCE_EXHAUSTED, "slow down", trailers
    response = await processor.post(encode(agent_run()))
    assert (response.status, response.headers["Retry-After"]) == (503, "3")
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await processor.call(encode(agent_run()))
    assert refusal.value.code() is grpc.StatusCode.UNAVAILABLE
    assert grpc_retry_after(refusal.value.trailing_metadata()) == "3"


async def test_a_next_hop_that_is_down_is_retryable(processor, backend):
    await backend.server.stop(0)
    assert (await processor.post(encode(agent_run()))).status == 503


async def test_a_next_hop_for_traces_only_fails_no_client(processor):
    assert (await processor.post(b'{"resourceLogs":[{}]}', JSON, signal="logs")).status == 200
    assert await processor.metric("discarded_requests_total", signal="logs") == 1
