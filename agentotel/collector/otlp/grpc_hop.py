"""Forwards requests over OTLP/gRPC."""

import asyncio
from http import HTTPStatus
from typing import Any

import grpc

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp import grpc_status
from agentotel.collector.otlp.next_hop import ANSWER_SECONDS, MAX_REPLY_BYTES, USER_AGENT, NextHop
from agentotel.collector.otlp.request import JSON, Export, Refusal
from agentotel.collector.otlp.security import client_context
from agentotel.collector.otlp.signals import SERVICES, TRACES
from agentotel.collector.settings import Address, Settings

_OPTIONS = (
    ("grpc.primary_user_agent", USER_AGENT),
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
    # The default grows to two minutes, in which a next hop that is back gets nothing.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # Like the HTTP side, it connects directly.
    ("grpc.enable_http_proxy", 0),
)


class GrpcHop(NextHop):
    def __init__(self, address: str, settings: Settings, metrics: Metrics) -> None:
        target = str(Address.of_url(address))
        super().__init__(address.rstrip("/"), metrics)
        if address.lower().startswith("grpcs"):
            authority = settings.forward_ca
            client_context(authority)  # gRPC would not say what is wrong with the file.
            roots = grpc.ssl_channel_credentials(authority.read_bytes() if authority else None)
            self._channel = grpc.aio.secure_channel(target, roots, _OPTIONS)
        else:
            self._channel = grpc.aio.insecure_channel(target, _OPTIONS)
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
        code, pause = error.code(), grpc_status.retry_after(error.trailing_metadata() or ())
        answer = f"{self.name} gave {code.name}"
        if code is grpc.StatusCode.INVALID_ARGUMENT:
            return Refusal(HTTPStatus.BAD_REQUEST, answer)
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED and pause is None:
            return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{answer}: is its limit too low?")
        if code is grpc.StatusCode.UNAVAILABLE:
            answer += f": {error.details()}"  # Such as a refused connection or a bad certificate.
        # A wrong key is ours to mend, so the client should keep its data.
        return Refusal.for_now(answer, pause)
