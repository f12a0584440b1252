import asyncio
from contextlib import AsyncExitStack

import aiohttp
import grpc
import pytest
from aiohttp import web
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from agentotel.collector.server import running
from agentotel.collector.settings import Address, Settings
from tests.collector.support import PROTOBUF, NextHop

FREE = Address("127.0.0.1", 0)


class Processor:
    """The real server in this process, with clients for it."""

    def __init__(self, forward):
        self.shown = []
        self._options = {"idle_seconds": 600, "forward": forward}
        self._stack = AsyncExitStack()

    async def start(self, **options):
        settings = Settings(FREE, FREE, **self._options | options)
        self.bound = await self._stack.enter_async_context(running(settings, self.shown.append))

    async def stop(self):
        await self._stack.aclose()

    async def request(self, method, path, **options):
        url = f"http://{self.bound['http']}{path}"
        async with aiohttp.request(method, url, **options) as response:
            response.body = await response.read()
        return response

    async def post(self, body, content_type=PROTOBUF, encoding=None, signal="traces"):
        headers = {"Content-Type": content_type}
        headers |= {"Content-Encoding": encoding} if encoding else {}
        return await self.request("POST", f"/v1/{signal}", data=body, headers=headers)

    async def call(self, body, service="trace.v1.TraceService", **options):
        async with grpc.aio.insecure_channel(str(self.bound["grpc"])) as channel:
            export = channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export")
            return await export(body, **options)

    async def metric(self, name, **labels):
        return sum(sample.value for sample in await self.samples(name, **labels))

    async def until_metric(self, name, value):
        async with asyncio.timeout(30):
            while await self.metric(name) != value:
                await asyncio.sleep(0.01)

    async def samples(self, name, **labels):
        accept = {"Accept": "application/openmetrics-text; version=1.0.0"}
        page = (await self.request("GET", "/metrics", headers=accept)).body.decode()
        return [
            sample
            for family in text_string_to_metric_families(page)
            for sample in family.samples
            if sample.name == f"agentotel_collector_{name}"
            and labels.items() <= sample.labels.items()
        ]


@pytest.fixture
async def hop():
    hop = NextHop()
    app = web.Application(client_max_size=2**27)
    app.router.add_post("/{path:.*}", hop.handle)
    hop.runner = web.AppRunner(app, auto_decompress=False)
    await hop.runner.setup()
    await web.TCPSite(hop.runner, *FREE).start()
    hop.url = f"http://127.0.0.1:{hop.runner.addresses[0][1]}"
    yield hop
    await hop.runner.cleanup()


@pytest.fixture
async def unstarted(hop):
    processor = Processor(hop.url)
    yield processor
    await processor.stop()


@pytest.fixture
async def processor(unstarted):
    await unstarted.start()
    return unstarted
