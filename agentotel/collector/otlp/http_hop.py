"""Forwards requests over OTLP/HTTP."""

import asyncio
from http import HTTPStatus

import aiohttp
from yarl import URL

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp.next_hop import ANSWER_SECONDS, MAX_REPLY_BYTES, USER_AGENT, NextHop
from agentotel.collector.otlp.request import Export, Refusal
from agentotel.collector.otlp.security import client_context
from agentotel.collector.otlp.signals import SIGNALS, TRACES
from agentotel.collector.settings import Settings

_TIMEOUT = aiohttp.ClientTimeout(total=30, connect=4, sock_read=ANSWER_SECONDS)
# Few backends read the Collector's other encodings, and every OTLP server must read gzip.
_FORWARDED_ENCODINGS = ("", "identity", "gzip", "deflate")
_DATA_AT_FAULT = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
_NO_SUCH_SIGNAL = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)


class HttpHop(NextHop):
    def __init__(self, address: str, settings: Settings, metrics: Metrics) -> None:
        url = URL(address)
        base = url.path.rstrip("/").removesuffix("/v1/traces")
        super().__init__(str(url.with_user(None).with_path(base)), metrics)  # No credentials.
        self._urls = {s: url.with_path(f"{base}/v1/{s}").with_query(url.query) for s in SIGNALS}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=client_context(settings.forward_ca)),
            timeout=_TIMEOUT,
            headers={"user-agent": USER_AGENT, **settings.forward_headers},
        )

    async def close(self) -> None:
        await self._session.close()

    async def _transmit(self, export: Export) -> bytes | None:
        if export.encoding not in _FORWARDED_ENCODINGS:
            export = await asyncio.to_thread(export.gzipped)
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
        if len(body) > MAX_REPLY_BYTES:
            return b""
    return bytes(body)
