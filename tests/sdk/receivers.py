"""OTLP servers on loopback that keep what they are sent."""

import gzip
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

MAX_REQUEST_BYTES = 4 * 2**20


class Receiver:
    def __init__(self, protocol):
        self.protocol, self.port = protocol, 0
        self.bodies = {"traces": [], "metrics": []}
        self.headers = {}
        self.peers = []
        self.refusals = []
        """For each next span request: whether its refusal is one to retry."""
        self.replies = {"traces": b"", "metrics": b""}
        self.answering = threading.Event()
        self.answering.set()

    def take(self, signal, body, headers):
        self.answering.wait()
        self.bodies[signal].append(body)
        self.headers |= {name.lower(): value for name, value in headers}
        return self.replies[signal]

    @property
    def environment(self):
        return {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": self.protocol,
        }

    @property
    def resource_spans(self):
        requests = map(ExportTraceServiceRequest.FromString, self.bodies["traces"])
        return [resource for request in requests for resource in request.resource_spans]

    @property
    def spans(self):
        return [span for r in self.resource_spans for s in r.scope_spans for span in s.spans]

    @property
    def names(self):
        return [span.name for span in self.spans]

    @property
    def metrics(self):
        """`(instance id, metric)` in the order of arrival."""
        return [
            (strings(resource.resource)["service.instance.id"], metric)
            for body in self.bodies["metrics"]
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics
            for scope in resource.scope_metrics
            for metric in scope.metrics
        ]


def strings(message):
    return {attribute.key: attribute.value.string_value for attribute in message.attributes}


@contextmanager
def over_http(tls=None):
    receiver = Receiver("http/protobuf")

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["Content-Encoding"] == "gzip":
                body = gzip.decompress(body)
            if receiver.refusals and self.path.endswith("traces"):
                self.send_response(503 if receiver.refusals.pop(0) else 400)
                self.send_header("Retry-After", "0")
                self.send_header("Content-Length", "0")
                self.end_headers()
                return
            reply = b""
            if fits := len(body) <= MAX_REQUEST_BYTES:
                receiver.peers.append(self.client_address)
                reply = receiver.take(self.path.rpartition("/v1/")[2], body, self.headers.items())
            self.send_response(200 if fits else 413)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_):
            """A program that has given up resets its connection."""

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls["CERTIFICATE"])
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_cert_chain(tls["CLIENT_CERTIFICATE"], tls["CLIENT_KEY"])
            server.socket = context.wrap_socket(server.socket, server_side=True)
        receiver.port = server.server_port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield receiver
        receiver.answering.set()
        server.shutdown()


@contextmanager
def over_grpc(tls=None):
    receiver = Receiver("grpc")

    class Handler(grpc.GenericRpcHandler):
        def service(self, call):
            signal = "traces" if "TraceService" in call.method else "metrics"

            def export(body, context):
                if receiver.refusals and signal == "traces":
                    retry = receiver.refusals.pop(0)
                    context.set_trailing_metadata([("google.rpc.retryinfo-bin", b"")])
                    context.abort(grpc.StatusCode["UNAVAILABLE" if retry else "INTERNAL"], "no")
                return receiver.take(signal, body, call.invocation_metadata)

            return grpc.unary_unary_rpc_method_handler(export)

    server = grpc.server(ThreadPoolExecutor(4), [Handler()])
    if tls:
        pair = tls["CLIENT_KEY"].read_bytes(), tls["CLIENT_CERTIFICATE"].read_bytes()
        credentials = grpc.ssl_server_credentials([pair], tls["CERTIFICATE"].read_bytes(), True)
        receiver.port = server.add_secure_port("127.0.0.1:0", credentials)
    else:
        receiver.port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield receiver
    receiver.answering.set()
    server.stop(None).wait()
