"""Spans per CPU-second of `agentotel collect`, and of a stock Collector, between two hops."""

import asyncio
import json
import subprocess
import time
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
import grpc
from aiohttp import web

from agentotel.collector.otlp.request import SERVICES, TRACES
from agentotel.formats.otlp import otlp_json, otlp_proto
from benchmarks.collector_rig import Backend, Processor
from benchmarks.throughput import parsing, traffic
from tests.collector.support import EXAMPLES, JSON, PROTOBUF
from tests.dialects.support import EMITTERS

WEB = "web"


class Case(NamedTuple):
    title: str
    emitter: str
    spans: int = 12_000
    options: tuple[str, ...] = ()
    transport: str = PROTOBUF
    scattered: bool = False
    batch: int = traffic.BATCH
    stock: bool = False
    scenario: str | None = None
    """The one recorded scenario to send, in place of all of them in turn."""


class Result(NamedTuple):
    rate: float
    """Spans per CPU-second."""
    parsing_share: float
    """The rate as a share of that of a loop that only parses the spans and their JSON."""
    kilobytes_a_span: float
    peak_mebibytes: float


CASES = [
    Case("Official, OpenAI client", "otel-openai"),
    Case("Official, Agents SDK", "otel-openai-agents"),
    Case("OpenInference, LangChain", "openinference-langchain"),
    Case("OpenInference, Agents SDK", "openinference-openai-agents"),
    Case("Official, without content", "otel-openai-default", 24_000),
    Case("Non-agent spans", WEB, 200_000),
    Case("Non-agent spans, stock Collector", WEB, 200_000, stock=True),
]
_POLICY = "--policy", str(EXAMPLES / "policies/shop.yaml")
VARIANTS = [
    Case("OTLP/HTTP, protobuf", "otel-openai-agents"),
    Case("Ten times the spans", "otel-openai-agents", 120_000),
    Case("Only healthy runs of 4 tool calls", "otel-openai-agents", scenario="healthy"),
    Case("Only healthy runs of 24 tool calls", "otel-openai-agents", scenario="healthy_long"),
    Case("One span of each run a request", "otel-openai-agents", scattered=True),
    Case("One span a request", "otel-openai-agents", 4000, scattered=True, batch=1),
    Case("gRPC", "otel-openai-agents", transport="grpc"),
    Case("JSON", "otel-openai-agents", transport=JSON),
    Case("`--strip-content`", "otel-openai-agents", options=("--strip-content",)),
    Case("`--policy`", "otel-openai-agents", options=_POLICY),
]
# The others send their content as log records, which `traffic` leaves out.
DIALECTS = [
    Case(name, name, 3000) for name in EMITTERS if "v2-" not in name and "event" not in name
]


class Sink(Backend):
    """Counts the spans that were passed on, and the summaries of runs."""

    spans = summaries = 0

    async def _take(self, request):
        body = await request.read()
        if request.content_type == JSON:
            self.spans += body.count(b'"startTimeUnixNano"')
            return web.json_response({})
        for resource in otlp_proto.decode(body).resource_spans:
            for scope in resource.scope_spans:
                if scope.scope.name == "agentotel":
                    self.summaries += sum(span.name == "run summary" for span in scope.spans)
                else:
                    self.spans += len(scope.spans)
        return web.Response(content_type=PROTOBUF)


class StockCollector(Processor):
    """It does what the processor does with such spans: no queue, batching or compression."""

    def __init__(self, session, sink, program):
        super().__init__(session, sink)
        exporter = {"endpoint": f"http://{sink.address}", "compression": "none"}
        config = {
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": self.http}}}},
            "exporters": {"otlp_http": exporter | {"sending_queue": {"enabled": False}}},
            "service": {
                "pipelines": {"traces": {"receivers": ["otlp"], "exporters": ["otlp_http"]}},
                "telemetry": {"metrics": {"level": "none"}},
            },
        }
        self._command = [program, "--config=env:CONFIG"]
        self._environment = {"CONFIG": json.dumps(config)}

    async def start(self):
        self._process = subprocess.Popen(
            self._command, env=self._environment, stderr=subprocess.DEVNULL
        )
        while self._process.poll() is None:
            try:
                async with self._session.get(f"http://{self.http}/"):
                    return
            except aiohttp.ClientConnectionError:
                await asyncio.sleep(0.05)
        raise RuntimeError("the Collector did not start")

    async def settle(self):
        pass


@asynccontextmanager
async def _client(session, server, transport):
    async def post(body):
        url, headers = f"http://{server.http}/v1/traces", {"Content-Type": transport}
        async with session.post(url, data=aiohttp.BytesPayload(body), headers=headers) as response:
            response.raise_for_status()

    if transport != "grpc":
        yield post
        return
    async with grpc.aio.insecure_channel(server.grpc) as channel:
        yield channel.unary_unary(f"/{SERVICES[TRACES].name}/Export")


def _load(case, spans):
    """The bodies to send, and how many spans and runs they hold."""
    runs = [] if case.emitter == WEB else traffic.agent_runs(case.emitter, spans, case.scenario)
    if runs:
        requests = traffic.requests(runs, case.scattered, case.batch)
    else:
        requests = traffic.web_requests(spans)
    bodies = [
        otlp_json.line(request) if case.transport == JSON else request.SerializeToString()
        for request in requests
    ]
    return bodies, traffic.span_count(requests), len(runs)


async def measure(case, collector):
    """Counts the CPU from the first request to the last summary."""
    warm_up, (bodies, spans, runs) = _load(case, 300)[0], _load(case, case.spans)
    await (sink := Sink()).start()
    async with aiohttp.ClientSession() as session:
        if case.stock:
            server = StockCollector(session, sink, collector)
        else:
            server = Processor(session, sink, *case.options)
        try:
            await server.start()
            async with _client(session, server, case.transport) as send:
                for body in warm_up:
                    await send(body)
                await server.settle()
                sink.spans = sink.summaries = 0
                before, due = server.cpu_seconds(), time.monotonic() + (3.2 if runs else 0)
                for body in bodies:
                    await send(body)
            await asyncio.sleep(due - time.monotonic())  # Asking for /metrics costs CPU too.
            await server.settle()
            rate, peak = spans / (server.cpu_seconds() - before), server.mebibytes("VmHWM")
        finally:
            server.kill()
            await sink.stop()
    if sink.spans != spans or sink.summaries < runs:
        arrived = f"{sink.spans} of {spans} spans and {sink.summaries} of {runs} summaries"
        raise SystemExit(f"{case.title}: {arrived} arrived")
    share = rate / spans * parsing.cpu_seconds(bodies, case.transport == JSON)
    return Result(rate, share, sum(map(len, bodies)) / spans / 1000, peak)
