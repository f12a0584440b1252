"""An OTLP/HTTP endpoint on loopback that counts what arrives."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentotel.model.attributes import FINDING_ID
from benchmarks.overhead.plan import MARKER


class Received(NamedTuple):
    spans: int
    size: int
    has_content: bool
    has_finding: bool


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/v1/traces"):
            self.server.bodies.append(body)
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Sink(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.bodies = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take(self):
        """What has arrived since the last call."""
        bodies, self.bodies = self.bodies, []
        requests = map(ExportTraceServiceRequest.FromString, bodies)
        scopes = (s for r in requests for group in r.resource_spans for s in group.scope_spans)
        spans = [span for scope in scopes for span in scope.spans]
        return Received(
            spans=len(spans),
            size=sum(map(len, bodies)),
            has_content=any(MARKER.encode() in body for body in bodies),
            has_finding=any(each.key == FINDING_ID for span in spans for each in span.attributes),
        )
