"""Forwards requests over OTLP/HTTP."""

import logging
from http import HTTPStatus

import aiohttp
from yarl import URL

from agentotel.collector.export import SIGNALS, TRACES, Destination, Export, Refusal
from agentotel.collector.metrics import Metrics
from agentotel.version import __version__

logger = logging.getLogger("agentotel")

# Clients give up after ten seconds, and should hear from us before that.
_TIMEOUT = aiohttp.ClientTimeout(total=30, connect=4, sock_read=8)
_MAX_REPLY_BYTES = 4 * 2**20
_DATA_AT_FAULT = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
_NO_SUCH_SIGNAL = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)


class HttpHop(Destination):
    def __init__(self, address: str, metrics: Metrics) -> None:
        url = URL(address)
        base = url.path.rstrip("/").removesuffix("/v1/traces")
        self._urls = {s: url.with_path(f"{base}/v1/{s}").with_query(url.query) for s in SIGNALS}
        self.name = str(url.with_user(None).with_path(base))  # Without any credentials.
        self._metrics = metrics
        self._session = aiohttp.ClientSession(
            timeout=_TIMEOUT, headers={"User-Agent": f"agentotel/{__version__}"}
        )
        self._failing: set[str] = set()

    async def close(self) -> None:
        await self._session.close()

    async def send(self, export: Export) -> bytes:
        try:
            reply = await self._post(export)
        except Refusal as refusal:
            self._warn_once(export.signal, f"Cannot forward {export.signal}: {refusal}")
            raise
        if reply is None:
            self._metrics.discarded.labels(export.signal).inc()
            self._warn_once(export.signal, f"{self.name} takes no {export.signal}; discarding them")
        elif export.signal in self._failing:
            self._failing.remove(export.signal)
            logger.info("Forwarding %s again", export.signal)
        return reply or b""

    def _warn_once(self, signal: str, message: str) -> None:
        if signal not in self._failing:
            self._failing.add(signal)
            logger.warning("%s", message)

    async def _post(self, export: Export) -> bytes | None:
        """None when the next hop has no place for the signal, as Jaeger has none for metrics."""
        headers = {"Content-Type": export.content_type}
        if export.encoding:
            headers["Content-Encoding"] = export.encoding
        url = self._urls[export.signal]
        try:
            # A redirect may turn the POST into a GET, whose success would mean nothing.
            async with self._session.post(
                url, data=aiohttp.BytesPayload(export.body), headers=headers, allow_redirects=False
            ) as response:
                body = await _read(response)
        except TimeoutError:
            raise Refusal.for_now(f"{self.name} did not answer in time") from None
        except aiohttp.ClientConnectorError as error:
            raise Refusal.for_now(f"cannot connect to {self.name}: {error.os_error}") from None
        except aiohttp.ClientError as error:
            message = f"no HTTP answer from {self.name} ({type(error).__name__})"
            raise Refusal.for_now(f"{message}; is it down, or a gRPC port?") from None
        if response.status in _NO_SUCH_SIGNAL and export.signal != TRACES:
            return None
        answer = f"{self.name} answered {response.status}"
        if response.status in _DATA_AT_FAULT:
            raise Refusal(HTTPStatus(response.status), answer)
        if response.status // 100 != 2:
            # A wrong key or path is ours to mend, so the client should keep its data.
            raise Refusal.for_now(answer, response.headers.get("Retry-After"))
        if body and response.content_type == "text/html":
            raise Refusal.for_now(f"{answer} with a web page, so it is no OTLP endpoint")
        return body if response.content_type == export.content_type else b""


async def _read(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > _MAX_REPLY_BYTES:
            return b""
    return bytes(body)
