"""The receiver keeps each OTLP request as one line of JSON, in the order of arrival."""

from aiohttp import web
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from agentotel.formats.otlp import otlp_json

REQUESTS = {"traces": ExportTraceServiceRequest, "logs": ExportLogsServiceRequest}


class Receiver:
    def __init__(self):
        self.lines = []

    def routes(self):
        return [
            web.post("/v1/{signal:traces|logs}", self.export),
            web.post("/api/public/otel/v1/{signal:traces}", self.export),  # Langfuse's path.
        ]

    async def export(self, request):
        body = await request.read()
        if request.content_type == "application/json":
            self.lines.append(body + b"\n")
            return web.json_response({})
        message = REQUESTS[request.match_info["signal"]].FromString(body)
        self.lines.append(otlp_json.line(message))
        return web.Response(content_type="application/x-protobuf")
