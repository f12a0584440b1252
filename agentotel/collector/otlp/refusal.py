"""The ways to refuse a request, as HTTP and gRPC say them."""

import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from math import ceil
from typing import Self

import grpc
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from agentotel.model.jsontext import well_formed

MAX_REQUEST_BYTES = 64 * 2**20
_LONGEST_PAUSE_SECONDS = 60
_DETAILS = "grpc-status-details-bin"
_CODES = {
    HTTPStatus.SERVICE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    HTTPStatus.UNAUTHORIZED: grpc.StatusCode.UNAUTHENTICATED,
}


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

    @property
    def retry_seconds(self) -> float:
        """The pause that `retry_after` asks for, in seconds or as a date."""
        asked = (self.retry_after or "").strip()
        if asked.isdecimal():
            return min(float(asked), _LONGEST_PAUSE_SECONDS)
        try:
            seconds = parsedate_to_datetime(asked).timestamp() - time.time()
        except (ValueError, OverflowError):
            return 0
        return max(0, min(seconds, _LONGEST_PAUSE_SECONDS))

    @classmethod
    def too_large(cls) -> Self:
        message = f"a request may have {MAX_REQUEST_BYTES >> 20} MiB, decompressed"
        return cls(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)

    @property
    def grpc_code(self) -> grpc.StatusCode:
        return _CODES.get(self.status, grpc.StatusCode.INVALID_ARGUMENT)

    def grpc_status(self) -> Status:
        return Status(code=self.grpc_code.value[0], message=well_formed(str(self)))

    def grpc_trailers(self) -> tuple[tuple[str, bytes], ...]:
        if not self.retry_seconds:
            return ()
        status = self.grpc_status()
        status.details.add().Pack(RetryInfo(retry_delay={"seconds": ceil(self.retry_seconds)}))
        return ((_DETAILS, status.SerializeToString()),)


def grpc_retry_after(trailing: Iterable[tuple[str, str | bytes]]) -> str | None:
    """Returns the seconds in a reply's `RetryInfo`, when it has one."""
    info = RetryInfo()
    with suppress(DecodeError):
        for key, value in trailing:
            if key == _DETAILS and any(d.Unpack(info) for d in Status.FromString(value).details):
                return str(max(0, info.retry_delay.seconds + (info.retry_delay.nanos > 0)))
    return None
