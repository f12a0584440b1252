"""OTLP/gRPC. Messages stay bytes, so that they are forwarded as they came."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Any

import grpc

from agentotel.collector import budget
from agentotel.collector.otlp import grpc_status
from agentotel.collector.otlp.request import MAX_REQUEST_BYTES, Export, Refusal
from agentotel.collector.otlp.security import check_token
from agentotel.collector.otlp.signals import SERVICES
from agentotel.collector.pipeline import Pipeline
from agentotel.collector.settings import Address, Settings

# gRPC tells a message's size only once it has read all of it, so the readers are counted instead.
_READERS = 8
_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Messages stay compressed, and are inflated only up to the limit.
    ("grpc.per_message_decompression", 0),
    # Flow control then keeps what nobody is reading with its client.
    ("grpc.http2.bdp_probe", 0),
    # Otherwise a second processor would share the port, and each would see half of a run.
    ("grpc.so_reuseport", 0),
)


@asynccontextmanager
async def listen(
    address: Address, settings: Settings, pipeline: Pipeline, drain_seconds: float
) -> AsyncIterator[Address]:
    # gRPC does not say why it cannot bind, and a plain socket does.
    probe = await asyncio.get_running_loop().create_server(asyncio.Protocol, *address)
    probe.close()
    readers = asyncio.Semaphore(_READERS)
    handlers = [_service(signal, settings, pipeline, readers) for signal in SERVICES]
    server = grpc.aio.server(handlers=handlers, options=_OPTIONS)
    if settings.tls_cert and settings.tls_key:
        pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
        port = server.add_secure_port(str(address), grpc.ssl_server_credentials([pair]))
    else:
        port = server.add_insecure_port(str(address))
    await server.start()
    try:
        yield Address(address.host, port)
    finally:
        await server.stop(drain_seconds)


def _service(
    signal: str, settings: Settings, pipeline: Pipeline, readers: asyncio.Semaphore
) -> grpc.GenericRpcHandler:
    async def export(_: object, context: Any) -> bytes:
        async def read(charge: budget.Charge) -> Export:
            metadata = dict(context.invocation_metadata())
            check_token(settings.token, metadata.get("authorization", ""))
            async with readers:
                body = await context.read()
            if not isinstance(body, bytes):
                raise Refusal(HTTPStatus.BAD_REQUEST, "no whole message came")
            charge(len(body))
            return Export(signal, body, encoding=_encoding(body))

        try:
            return await pipeline.accept(signal, read)
        except Refusal as refusal:
            context.set_code(grpc_status.code(refusal))
            context.set_details(grpc_status.status(refusal).message)
            context.set_trailing_metadata(grpc_status.trailers(refusal))
            return b""

    # On the wire this is the unary call, but its message is read only when we ask for it.
    methods: dict[str, Any] = {"Export": grpc.stream_unary_rpc_method_handler(export)}
    return grpc.method_handlers_generic_handler(SERVICES[signal].name, methods)


def _encoding(body: bytes) -> str:
    """gRPC hides the flag that says so, and no OTLP message starts like either format."""
    if body.startswith(b"\x1f\x8b"):
        return "gzip"
    is_zlib = len(body) > 1 and body[0] & 0x8F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return "deflate" if is_zlib else ""
