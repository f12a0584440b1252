"""OTLP/HTTP, with the health check and the metrics page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from agentotel.collector.budget import Charge
from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp import grpc_status
from agentotel.collector.otlp.request import JSON, MAX_REQUEST_BYTES, PROTOBUF, Export, Refusal
from agentotel.collector.otlp.security import check_token, server_context
from agentotel.collector.otlp.signals import SIGNALS
from agentotel.collector.pipeline import Pipeline
from agentotel.collector.settings import Address, Settings
from agentotel.formats.otlp import otlp_json


@asynccontextmanager
async def listen(
    settings: Settings, pipeline: Pipeline, metrics: Metrics, drain_seconds: float
) -> AsyncIterator[Address]:
    tls = server_context(settings)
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
    settings: Settings, pipeline: Pipeline, signal: str, request: web.Request
) -> web.Response:
    try:
        reply = await pipeline.accept(signal, partial(_read, settings, signal, request))
    except Refusal as refusal:
        return _error(refusal, request.content_type)
    success = b"{}" if request.content_type == JSON else b""
    return web.Response(body=reply or success, content_type=request.content_type)


async def _read(settings: Settings, signal: str, request: web.Request, charge: Charge) -> Export:
    check_token(settings.token, request.headers.get("Authorization", ""))
    if request.content_type not in (PROTOBUF, JSON):
        message = f"the Content-Type must be {PROTOBUF} or {JSON}"
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise Refusal.too_large()
    body = bytearray()
    try:
        async for chunk in request.content.iter_any():
            if len(body) + len(chunk) > MAX_REQUEST_BYTES:
                raise Refusal.too_large()
            charge(len(chunk))
            body += chunk
    except (web.RequestPayloadError, ConnectionError):
        raise Refusal(HTTPStatus.BAD_REQUEST, "the body is cut off") from None
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    return Export(signal, bytes(body), request.content_type, encoding)


def _error(refusal: Refusal, content_type: str) -> web.Response:
    status = grpc_status.status(refusal)
    if content_type == JSON:
        body = otlp_json.line(status)
    else:
        body, content_type = status.SerializeToString(), PROTOBUF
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
        check_token(settings.token, request.headers.get("Authorization", ""))
    except Refusal as refusal:
        return _error(refusal, JSON)
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return web.Response(body=encode(metrics.registry), headers={"Content-Type": content_type})
