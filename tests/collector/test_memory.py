"""The processor collects cycles seldom, so a request's body must be freed without that."""

import gc
import tracemalloc

import grpc
import pytest
from aiohttp import web

from tests.collector.support import agent_run, encode, free_addresses

BODY_BYTES = 2**20


@pytest.fixture
def bytes_in_cycles():
    def measure():
        before = tracemalloc.get_traced_memory()[0]
        gc.collect()
        return before - tracemalloc.get_traced_memory()[0]

    gc.collect()
    gc.disable()
    tracemalloc.start()
    yield measure
    tracemalloc.stop()
    gc.enable()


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
