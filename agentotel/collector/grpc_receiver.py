"""OTLP/gRPC. Messages stay bytes, so that they are forwarded as they came."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import grpc

from agentotel.collector.export import LOGS, MAX_REQUEST_BYTES, METRICS, TRACES, Export, Refusal
from agentotel.collector.pipeline import Pipeline
from agentotel.collector.settings import Address

_SERVICES = {
    TRACES: "opentelemetry.proto.collector.trace.v1.TraceService",
    METRICS: "opentelemetry.proto.collector.metrics.v1.MetricsService",
    LOGS: "opentelemetry.proto.collector.logs.v1.LogsService",
}
_CODES = {
    HTTPStatus.SERVICE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
}
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Otherwise a second processor would share the port, and each would see half of a run.
    ("grpc.so_reuseport", 0),
)


def status_code(refusal: Refusal) -> grpc.StatusCode:
    return _CODES.get(refusal.status, grpc.StatusCode.INVALID_ARGUMENT)


@asynccontextmanager
async def listen(
    address: Address, pipeline: Pipeline, drain_seconds: float
) -> AsyncIterator[Address]:
    # gRPC does not say why it cannot bind, and a plain socket does.
    probe = await asyncio.get_running_loop().create_server(asyncio.Protocol, *address)
    probe.close()
    server = grpc.aio.server(handlers=[_service(s, pipeline) for s in _SERVICES], options=_OPTIONS)
    port = server.add_insecure_port(str(address))
    await server.start()
    try:
        yield Address(address.host, port)
    finally:
        await server.stop(drain_seconds)


def _service(signal: str, pipeline: Pipeline) -> grpc.GenericRpcHandler:
    async def export(body: bytes, context: Any) -> bytes:
        try:
            return await pipeline.accept(Export(signal, body))
        except Refusal as refusal:
            context.set_code(status_code(refusal))
            context.set_details(str(refusal))
            return b""

    methods: dict[str, Any] = {"Export": grpc.unary_unary_rpc_method_handler(export)}
    return grpc.method_handlers_generic_handler(_SERVICES[signal], methods)
