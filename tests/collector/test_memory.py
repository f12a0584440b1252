"""The processor collects cycles seldom, so bodies and runs must be freed without that."""

import gc
import tracemalloc

import grpc
import pytest
from aiohttp import web

from agentotel.analysis.engine import Analysis
from agentotel.formats import dialects
from agentotel.policies import load
from agentotel.runs.table import RunTable
from tests.collector.support import EXAMPLES, agent_run, encode, free_addresses
from tests.dialects import support

BODY_BYTES = 2**20


@pytest.fixture
def no_collection():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def bytes_in_cycles(no_collection):
    def measure():
        before = tracemalloc.get_traced_memory()[0]
        gc.collect()
        return before - tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    yield measure
    tracemalloc.stop()


def large_request():
    spans = agent_run()
    spans[0].attributes["padding"] = "x" * BODY_BYTES
    return encode(spans)


@pytest.mark.parametrize("scheme", ["http", "grpc"])
async def test_no_body_is_kept_while_the_next_hop_is_down(unstarted, bytes_in_cycles, scheme):
    await unstarted.start(forward=f"{scheme}://{free_addresses('hop')['hop']}")
    body = large_request()
    for _ in range(3):
        assert (await unstarted.post(body)).status == 503
        with pytest.raises(grpc.aio.AioRpcError):
            await unstarted.call(body)
    assert bytes_in_cycles() < BODY_BYTES


@pytest.mark.parametrize("status", [200, 400, 503])
async def test_no_body_is_kept_after_the_next_hops_answer(processor, hop, bytes_in_cycles, status):
    hop.answer = lambda _: web.Response(status=status)
    body = large_request()
    for _ in range(3):
        assert (await processor.post(body)).status == status
    assert bytes_in_cycles() < BODY_BYTES


@pytest.mark.parametrize("policy", [None, "shop.yaml"])
def test_no_analysis_waits_for_the_garbage_collector(no_collection, policy):
    def count_analyses():
        return sum(type(each) is Analysis for each in gc.get_objects())

    before = count_analyses()
    table = RunTable(policy=policy and load(EXAMPLES / "policies" / policy))
    for emitter in ("otel-openai-agents", "openinference-langchain", "vercel-ai"):
        for span in support.spans(support.recording(f"{emitter}/retry_loop")):
            table.add([dialects.read(span)], now=0)
    assert table.close_all(cut_short=False).closed
    assert count_analyses() == before
