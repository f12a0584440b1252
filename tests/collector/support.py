"""Spans to send, a next hop to receive them, and the processor as a process."""

import asyncio
import gzip
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from aiohttp import web
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest

from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.formats.spans.span import Span

AGENTOTEL = Path(sys.executable).with_name("agentotel")
EXAMPLES = Path(__file__).parents[2] / "examples"
PROTOBUF = "application/x-protobuf"
JSON = "application/json"
SECRET = "ORD-SECRET-41"


def agent_run(calls=5, failing=True):
    """Another vendor's run, root last. With `failing`, it repeats one failing call."""
    trace_id, root_id, resource = os.urandom(16).hex(), "f" * 16, {"service.name": "shop"}
    spans = []
    for number in range(1, calls + 1):
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "get_order",
            "gen_ai.tool.call.arguments": json.dumps({"order": SECRET if failing else number}),
            "gen_ai.tool.call.result": '{"error": "timeout"}' if failing else '{"status": "paid"}',
        }
        times = 10 * number, 10 * number + 5
        span = Span(trace_id, f"{number:016x}", root_id, "get_order", *times, attributes, resource)
        span.failed = failing
        spans.append(span)
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    return [*spans, Span(trace_id, root_id, None, "support", 1, 10 * calls + 9, agent, resource)]


def model_call(root):
    """1,000 tokens in and 100 out, after the tools of `root`'s run."""
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 100,
    }
    times = root.end - 2, root.end - 1
    return Span(root.trace_id, "c" * 16, root.span_id, "chat", *times, attributes, root.resource)


def encode(spans, content_type=PROTOBUF):
    request = otlp_proto.write(spans)
    return otlp_json.line(request) if content_type == JSON else request.SerializeToString()


def decode(body, content_type=PROTOBUF):
    if content_type == JSON:
        return otlp_json.read(json.loads(body))
    return otlp_proto.read(otlp_proto.decode(body))


class NextHop:
    def __init__(self):
        self.url = None
        self.requests = []
        """Those that were answered with success: path, headers and body."""
        self.attempts = 0
        self.answer = lambda request: web.Response(content_type=request.content_type)
        self.gate = asyncio.Event()
        self.gate.set()

    async def handle(self, request):
        body = await request.read()
        self.attempts += 1
        await self.gate.wait()
        response = self.answer(request)
        if response.status == 200:
            self.requests.append((request.path, request.headers, body))
        return response

    def bodies(self, signal):
        """Each decompressed, with its content type."""
        return [
            (gzip.decompress(body) if "Content-Encoding" in head else body, head["Content-Type"])
            for path, head, body in self.requests
            if path == f"/v1/{signal}"
        ]

    @property
    def spans(self):
        return [span for request in self.bodies("traces") for span in decode(*request)]

    @property
    def log_records(self):
        return [
            record
            for body, _ in self.bodies("logs")
            for resource in ExportLogsServiceRequest.FromString(body).resource_logs
            for scope in resource.scope_logs
            for record in scope.log_records
        ]

    def findings(self, rule):
        return [s for s in self.spans if s.attributes.get("agentotel.finding.rule") == rule]

    @property
    def summaries(self):
        return [span for span in self.spans if "agentotel.run.verdict" in span.attributes]


def free_addresses(*names):
    with ExitStack() as stack:
        held = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        return {name: f"127.0.0.1:{held[name].getsockname()[1]}" for name in names}


async def until(condition):
    async with asyncio.timeout(30):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


@contextmanager
def collect(*options, **popen):
    """`agentotel collect` on free ports, which become its `http` and `grpc` attributes."""
    command = [AGENTOTEL, "collect", "--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **popen
    ) as process:
        try:
            greeting = process.stderr.readline()
            addresses = re.findall(r"://(\S+)", greeting)
            assert len(addresses) == 2, greeting + process.stderr.read()
            process.http, process.grpc = addresses
            yield process
        finally:
            process.kill()
