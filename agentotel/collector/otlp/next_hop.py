"""Forwards requests to the next hop, over OTLP/HTTP or OTLP/gRPC."""

import asyncio
import logging
import ssl
from abc import abstractmethod
from http import HTTPStatus
from pathlib import Path
from typing import Any

import aiohttp
import grpc
from yarl import URL

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp.refusal import Refusal, grpc_retry_after
from agentotel.collector.otlp.request import JSON, SERVICES, SIGNALS, TRACES, Destination, Export
from agentotel.collector.settings import Address, Settings, SetupError
from agentotel.version import __version__

logger = logging.getLogger("agentotel")


# Clients give up after ten seconds, and should hear from us before that.
ANSWER_SECONDS = 8
MAX_REPLY_BYTES = 4 * 2**20
USER_AGENT = f"agentotel/{__version__}"
_HTTP_TIMEOUT = aiohttp.ClientTimeout(total=30, connect=4, sock_read=ANSWER_SECONDS)
# Few backends read the Collector's other encodings, and every OTLP server must read gzip.
_FORWARDED_ENCODINGS = ("", "identity", "gzip", "deflate")
_DATA_AT_FAULT = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
_NO_SUCH_SIGNAL = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)
_GRPC_OPTIONS = (
    ("grpc.primary_user_agent", USER_AGENT),
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    # The default grows to two minutes, in which a next hop that is back gets nothing.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # Like the HTTP side, it connects directly.
    ("grpc.enable_http_proxy", 0),
)


class NextHop(Destination):
    """Times each forwarded request, and logs when forwarding fails and recovers."""

    def __init__(self, name: str, metrics: Metrics) -> None:
        self.name = name
        self._metrics = metrics
        self._failing: set[str] = set()

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _transmit(self, export: Export) -> bytes | None:
        """Returns None if the next hop does not take the signal, as Jaeger takes no metrics."""

    async def send(self, export: Export) -> bytes:
        try:
            with self._metrics.forward_duration.labels(export.signal).time():
                reply = await self._transmit(export)
        except Refusal as refusal:
            self._warn_once(export.signal, f"Cannot forward {export.signal}: {refusal}")
            _release_frames(refusal.__context__)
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


def _release_frames(error: BaseException | None) -> None:
    """A client's error is in a cycle with its frames, which would keep the request's body."""
    while error is not None and error.__traceback__ is not None:
        error.__traceback__ = None
        error = error.__context__


class HttpHop(NextHop):
    def __init__(self, address: str, settings: Settings, metrics: Metrics) -> None:
        url = URL(address)
        base = url.path.rstrip("/").removesuffix("/v1/traces")
        super().__init__(str(url.with_user(None).with_path(base)), metrics)  # No credentials.
        self._urls = {s: url.with_path(f"{base}/v1/{s}").with_query(url.query) for s in SIGNALS}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=_client_context(settings.forward_ca)),
            timeout=_HTTP_TIMEOUT,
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


class GrpcHop(NextHop):
    def __init__(self, address: str, settings: Settings, metrics: Metrics) -> None:
        target = str(Address.of_url(address))
        super().__init__(address.rstrip("/"), metrics)
        if address.lower().startswith("grpcs"):
            authority = settings.forward_ca
            _client_context(authority)  # gRPC would not say what is wrong with the file.
            roots = grpc.ssl_channel_credentials(authority.read_bytes() if authority else None)
            self._channel = grpc.aio.secure_channel(target, roots, _GRPC_OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(target, _GRPC_OPTIONS)
        self._metadata = tuple(settings.forward_headers.items())

    async def close(self) -> None:
        await self._channel.close()

    async def _transmit(self, export: Export) -> bytes | None:
        if export.content_type == JSON:
            body = (await asyncio.to_thread(export.message)).SerializeToString()
        else:
            body = export.plain()
        call: Any = self._channel.unary_unary(f"/{SERVICES[export.signal].name}/Export")
        try:
            reply = await call(
                body,
                timeout=ANSWER_SECONDS,
                metadata=self._metadata,
                compression=grpc.Compression.Gzip if export.encoding else None,
            )
        except grpc.aio.AioRpcError as error:
            if error.code() is grpc.StatusCode.UNIMPLEMENTED and export.signal != TRACES:
                return None
            raise self._refusal(error) from None
        return export.reply_from(reply)

    def _refusal(self, error: grpc.aio.AioRpcError) -> Refusal:
        code = error.code()
        pause = grpc_retry_after(error.trailing_metadata() or ())
        answer = f"{self.name} gave {code.name}"
        if code is grpc.StatusCode.INVALID_ARGUMENT:
            return Refusal(HTTPStatus.BAD_REQUEST, answer)
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED and pause is None:
            return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{answer}: is its limit too low?")
        if code is grpc.StatusCode.UNAVAILABLE:
            answer += f": {error.details()}"  # Such as a refused connection or a bad certificate.
        # A wrong key is ours to mend, so the client should keep its data.
        return Refusal.for_now(answer, pause)


def _client_context(authority: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise SetupError(f"{authority} must hold PEM certificates: {error.strerror}") from None
