"""What the processor's benchmarks share: the real command, a next hop, and clients that retry."""

import asyncio
import os
import random
import subprocess
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from agentotel.formats.otlp import otlp_proto
from tests.collector.support import AGENTOTEL, PROTOBUF, free_addresses

BATCH = 200


class Backend:
    """A next hop that can be stopped. It keeps span ids, and each finding with its arrival time."""

    def __init__(self, keep_ids=True):
        self.address = free_addresses("http")["http"]
        self.span_ids = set()
        self.findings = {}
        """By trace, rule and step at fault."""
        self._keep_ids = keep_ids

    async def start(self):
        app = web.Application(client_max_size=2**27)
        app.router.add_post("/v1/traces", self._take)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01)
        await self._runner.setup()
        host, port = self.address.split(":")
        await web.TCPSite(self._runner, host, int(port)).start()

    async def stop(self):
        await self._runner.cleanup()

    async def _take(self, request):
        for resource in otlp_proto.decode(await request.read()).resource_spans:
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                if span.name.startswith("finding "):
                    key = span.trace_id.hex(), span.name.split()[1], span.parent_span_id.hex()
                    self.findings.setdefault(key, time.monotonic())
                elif self._keep_ids:
                    self.span_ids.add(span.span_id.hex())
        return web.Response(content_type=PROTOBUF)


class Processor:
    """`agentotel collect` as a process of its own, which restarts on the same ports."""

    def __init__(self, session, backend, *options):
        self.http, self.grpc = free_addresses("http", "grpc").values()
        self._session = session
        self._command = [AGENTOTEL, "collect", "--http", self.http, "--grpc", self.grpc]
        self._command += ["--forward", f"http://{backend.address}", *options]

    async def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(aiohttp.ClientConnectionError):
                return await self.metric("open_runs")
            await asyncio.sleep(0.05)
        raise RuntimeError("the processor did not start")

    def kill(self):
        self._process.kill()
        self._process.wait()

    async def metric(self, name):
        async with self._session.get(f"http://{self.http}/metrics") as response:
            families = text_string_to_metric_families(await response.text())
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if s.name == f"agentotel_collector_{name}")

    async def settle(self):
        while await self.metric("open_runs") or await self.metric("queued"):
            await asyncio.sleep(0.2)

    def mebibytes(self, field="VmRSS"):
        """Resident now, or with `VmHWM` at the peak."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) // 1024

    def cpu_seconds(self):
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Rig:
    def __init__(self, session, backend):
        self.backend = backend
        self.retries = 0
        self._session = session
        self._processors = []

    async def processor(self, *options):
        self._processors.append(processor := Processor(self._session, self.backend, *options))
        await processor.start()
        return processor

    async def send(self, address, spans):
        """Returns when the spans are acknowledged."""
        body, url = otlp_proto.write(spans).SerializeToString(), f"http://{address}/v1/traces"
        while True:
            with suppress(aiohttp.ClientError):
                async with self._session.post(url, data=body) as response:
                    if response.status == 200:
                        return
                    assert response.status == 503, await response.read()
            self.retries += 1
            await asyncio.sleep(random.uniform(0.2, 2))


@asynccontextmanager
async def rig(keep_ids=True):
    backend = Backend(keep_ids)
    await backend.start()
    async with aiohttp.ClientSession(headers={"Content-Type": PROTOBUF}) as session:
        running = Rig(session, backend)
        try:
            yield running
        finally:
            for processor in running._processors:
                processor.kill()
            await backend.stop()


def interleaved(runs):
    """Requests with one span from each run, as when many agents work at once."""
    for position in range(max(map(len, runs))):
        spans = [run[position] for run in runs if position < len(run)]
        for start in range(0, len(spans), BATCH):
            yield spans[start : start + BATCH]
