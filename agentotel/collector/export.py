"""One OTLP export request, whichever transport carries it, and the ways to refuse one."""

import json
import zlib
from dataclasses import dataclass
from http import HTTPStatus
from typing import Protocol, Self

from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from agentotel.formats import otlp_json, otlp_proto
from agentotel.formats.span import FormatError, Span

MAX_REQUEST_BYTES = 64 * 2**20
PROTOBUF = "application/x-protobuf"
JSON = "application/json"
TRACES, METRICS, LOGS = SIGNALS = ("traces", "metrics", "logs")

_UNREAD: dict[str, type[Message]] = {
    METRICS: ExportMetricsServiceRequest,
    LOGS: ExportLogsServiceRequest,
}
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# Each member copies the rest of the body, so their number needs a bound.
_MAX_GZIP_MEMBERS = 64


class Refusal(Exception):
    """The request was not taken. Receivers turn this into their transport's error reply."""

    def __init__(self, status: HTTPStatus, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def retryable(self) -> bool:
        return self.status is HTTPStatus.SERVICE_UNAVAILABLE

    @classmethod
    def for_now(cls, message: str, retry_after: str | None = None) -> Self:
        return cls(HTTPStatus.SERVICE_UNAVAILABLE, message, retry_after)

    @classmethod
    def too_large(cls) -> Self:
        message = f"a request may have {MAX_REQUEST_BYTES >> 20} MiB, decompressed"
        return cls(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)


@dataclass(frozen=True, slots=True)
class Export:
    signal: str
    body: bytes
    """As it came, so still compressed."""
    content_type: str = PROTOBUF
    encoding: str = ""

    def plain(self) -> bytes:
        if self.encoding in ("", "identity"):
            return self.body
        if self.encoding not in ("gzip", "deflate"):
            message = "the Content-Encoding must be gzip, deflate or none"
            raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
        try:
            return _inflate(self.body)
        except zlib.error as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, f"not {self.encoding} data: {error}") from None

    def spans(self, plain: bytes) -> list[Span]:
        """Metrics and logs have none, and are only checked to be well formed."""
        try:
            if self.content_type == JSON:
                return otlp_json.read(_parse_json(plain))
            if self.signal == TRACES:
                return otlp_proto.read(otlp_proto.decode(plain))
            _UNREAD[self.signal].FromString(plain)
        except (FormatError, DecodeError) as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
        return []


class Destination(Protocol):
    name: str

    async def send(self, export: Export) -> bytes:
        """Returns once the data is safe, with the OTLP reply if any. Else raises `Refusal`."""


def _inflate(rest: bytes) -> bytes:
    plain = b""
    for _ in range(_MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(_GZIP_OR_ZLIB)
        plain += member.decompress(rest, MAX_REQUEST_BYTES + 1 - len(plain))
        if len(plain) > MAX_REQUEST_BYTES:
            raise Refusal.too_large()
        if not member.eof:
            raise zlib.error("it is cut off")
        if not (rest := member.unused_data):
            return plain
    raise zlib.error(f"it has more than {_MAX_GZIP_MEMBERS} members")


def _parse_json(plain: bytes) -> object:
    try:
        # Not orjson, which refuses the lone surrogates that JavaScript leaves in cut strings.
        return json.loads(plain.decode("utf-8-sig"))
    except RecursionError:
        raise FormatError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise FormatError(f"not valid JSON: {error}") from None
