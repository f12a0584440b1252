"""OTLP/HTTP, with the health check and the metrics page."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

from aiohttp import web
from google.rpc.status_pb2 import Status
from prometheus_client.exposition import choose_encoder

from agentotel.collector.export import JSON, MAX_REQUEST_BYTES, PROTOBUF, SIGNALS, Export, Refusal
from agentotel.collector.grpc_receiver import status_code
from agentotel.collector.metrics import Metrics
from agentotel.collector.pipeline import Pipeline
from agentotel.collector.settings import Address
from agentotel.model import jsontext


@asynccontextmanager
async def listen(
    address: Address, pipeline: Pipeline, metrics: Metrics, drain_seconds: float
) -> AsyncIterator[Address]:
    app = web.Application(client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.post(f"/v1/{s}", partial(_export, pipeline, s)) for s in SIGNALS])
    app.add_routes([web.get("/healthz", _health), web.get("/metrics", partial(_metrics, metrics))])
    # Bodies stay compressed: they are forwarded as they came, and inflated only up to the limit.
    runner = web.AppRunner(
        app, access_log=None, auto_decompress=False, shutdown_timeout=drain_seconds
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, *address).start()
        yield Address(*runner.addresses[0][:2])
    finally:
        await runner.cleanup()


async def _export(pipeline: Pipeline, signal: str, request: web.Request) -> web.Response:
    try:
        export = await _read(signal, request)
    except Refusal as refusal:
        pipeline.count_refusal(signal, refusal)
        return _error(refusal, request.content_type)
    try:
        reply = await pipeline.accept(export)
    except Refusal as refusal:
        return _error(refusal, export.content_type)
    success = b"{}" if export.content_type == JSON else b""
    return web.Response(body=reply or success, content_type=export.content_type)


async def _read(signal: str, request: web.Request) -> Export:
    if request.content_type not in (PROTOBUF, JSON):
        message = f"the Content-Type must be {PROTOBUF} or {JSON}"
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
    if (request.content_length or 0) > MAX_REQUEST_BYTES:
        raise Refusal.too_large()
    try:
        body = await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise Refusal.too_large() from None
    except (web.RequestPayloadError, ConnectionError):
        raise Refusal(HTTPStatus.BAD_REQUEST, "the body is cut off") from None
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    return Export(signal, body, request.content_type, encoding)


def _error(refusal: Refusal, content_type: str) -> web.Response:
    code, message = status_code(refusal).value[0], jsontext.well_formed(str(refusal))
    if content_type == JSON:
        body = jsontext.dump({"code": code, "message": message}).encode()
    else:
        body, content_type = Status(code=code, message=message).SerializeToString(), PROTOBUF
    headers = {"Retry-After": refusal.retry_after} if refusal.retry_after else None
    return web.Response(
        status=refusal.status, body=body, content_type=content_type, headers=headers
    )


async def _health(_: web.Request) -> web.Response:
    return web.Response(text="ok\n")


async def _metrics(metrics: Metrics, request: web.Request) -> web.Response:
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    return web.Response(body=encode(metrics.registry), headers={"Content-Type": content_type})
