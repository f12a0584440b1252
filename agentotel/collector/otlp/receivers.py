"""Receives OTLP over HTTP and gRPC. Bodies stay bytes, so they are forwarded as they came."""

import asyncio
import hmac
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from io import BytesIO
from typing import Any

import grpc
from aiohttp import web
from prometheus_client.exposition import choose_encoder

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp.refusal import MAX_REQUEST_BYTES, Refusal
from agentotel.collector.otlp.request import JSON, PROTOBUF, SERVICES, SIGNALS, Export
from agentotel.collector.pipeline import Charge, RequestPipeline
from agentotel.collector.settings import Address, Settings, SetupError
from agentotel.formats.otlp import otlp_json

# gRPC tells a message's size only once it has read all of it, so the readers are counted instead.
_GRPC_READERS = 8
_GRPC_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Messages stay compressed, and are inflated only up to the limit.
    ("grpc.per_message_decompression", 0),
    # Flow control then keeps what nobody is reading with its client.
    ("grpc.http2.bdp_probe", 0),
    # Otherwise a second processor would share the port, and each would see half of a run.
    ("grpc.so_reuseport", 0),
)


@asynccontextmanager
async def listen_http(
    settings: Settings, pipeline: RequestPipeline, metrics: Metrics, drain_seconds: float
) -> AsyncIterator[Address]:
    tls = _server_context(settings)
    app = web.Application()
    for signal in SIGNALS:
        app.router.add_post(f"/v1/{signal}", partial(_export, settings, pipeline, signal))
    app.router.add_get("/healthz", _health)
    app.router.add_get("/metrics", partial(_metrics, settings, metrics))
    # Bodies stay compressed: they are forwarded as they came, and inflated only up to the limit.
    runner = web.AppRunner(
        app, access_log=None, auto_decompress=False, shutdown_timeout=drain_seconds
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, *settings.http, ssl_context=tls).start()
        yield Address(*runner.addresses[0][:2])
    finally:
        await runner.cleanup()


async def _export(
    settings: Settings, pipeline: RequestPipeline, signal: str, request: web.Request
) -> web.Response:
    try:
        reply = await pipeline.accept(signal, partial(_read, settings, signal, request))
    except Refusal as refusal:
        return _error(refusal, request.content_type)
    success = b"{}" if request.content_type == JSON else b""
    return web.Response(body=reply or success, content_type=request.content_type)


async def _read(settings: Settings, signal: str, request: web.Request, charge: Charge) -> Export:
    _check_token(settings.token, request.headers.get("Authorization", ""))
    if request.content_type not in (PROTOBUF, JSON):
        message = f"the Content-Type must be {PROTOBUF} or {JSON}"
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise Refusal.too_large()
    body = BytesIO()
    try:
        async for chunk in request.content.iter_any():
            if body.tell() + len(chunk) > MAX_REQUEST_BYTES:
                raise Refusal.too_large()
            charge(len(chunk))
            body.write(chunk)
    except (web.RequestPayloadError, ConnectionError):
        raise Refusal(HTTPStatus.BAD_REQUEST, "the body is cut off") from None
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    return Export(signal, body.getvalue(), request.content_type, encoding)


def _error(refusal: Refusal, content_type: str) -> web.Response:
    status = refusal.grpc_status()
    if content_type == JSON:
        body = otlp_json.line(status)
    else:
        body = status.SerializeToString()
        content_type = PROTOBUF
    headers = {"Retry-After": refusal.retry_after} if refusal.retry_after else {}
    if refusal.status is HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return web.Response(
        status=refusal.status, body=body, content_type=content_type, headers=headers
    )


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _metrics(settings: Settings, metrics: Metrics, request: web.Request) -> web.Response:
    try:
        _check_token(settings.token, request.headers.get("Authorization", ""))
    except Refusal as refusal:
        return _error(refusal, JSON)
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return web.Response(body=encode(metrics.registry), headers={"Content-Type": content_type})


@asynccontextmanager
async def listen_grpc(
    address: Address, settings: Settings, pipeline: RequestPipeline, drain_seconds: float
) -> AsyncIterator[Address]:
    # gRPC does not say why it cannot bind, and a plain socket does.
    probe = await asyncio.get_running_loop().create_server(asyncio.Protocol, *address)
    probe.close()
    readers = asyncio.Semaphore(_GRPC_READERS)
    handlers = [_grpc_service(signal, settings, pipeline, readers) for signal in SERVICES]
    server = grpc.aio.server(handlers=handlers, options=_GRPC_OPTIONS)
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


def _grpc_service(
    signal: str, settings: Settings, pipeline: RequestPipeline, readers: asyncio.Semaphore
) -> grpc.GenericRpcHandler:
    async def export(_: object, context: Any) -> bytes:
        async def read(charge: Charge) -> Export:
            metadata = dict(context.invocation_metadata())
            _check_token(settings.token, metadata.get("authorization", ""))
            async with readers:
                body = await context.read()
            if not isinstance(body, bytes):
                raise Refusal(HTTPStatus.BAD_REQUEST, "no whole message came")
            charge(len(body))
            return Export(signal, body, encoding=_encoding(body))

        try:
            return await pipeline.accept(signal, read)
        except Refusal as refusal:
            context.set_code(refusal.grpc_code)
            context.set_details(refusal.grpc_status().message)
            context.set_trailing_metadata(refusal.grpc_trailers())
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


def _check_token(token: str | None, authorization: str) -> None:
    if token is None:
        return
    scheme, _, given = authorization.strip().partition(" ")
    matches = hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
    if scheme.lower() != "bearer" or not matches:
        raise Refusal(HTTPStatus.UNAUTHORIZED, "send the header `Authorization: Bearer TOKEN`")


def _server_context(settings: Settings) -> ssl.SSLContext | None:
    if not settings.tls_cert:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # Without a password, an encrypted key would make OpenSSL wait at a prompt.
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        raise SetupError(
            f"{settings.tls_cert} and {settings.tls_key} must be a PEM certificate and its "
            f"unencrypted key: {error.strerror}"
        ) from None
    return context
