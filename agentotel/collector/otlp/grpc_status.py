"""Refusals as gRPC statuses, and back."""

from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from math import ceil

import grpc
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from agentotel.collector.otlp.request import Refusal
from agentotel.model.jsontext import well_formed

_DETAILS = "grpc-status-details-bin"
_CODES = {
    HTTPStatus.SERVICE_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: grpc.StatusCode.RESOURCE_EXHAUSTED,
    HTTPStatus.UNAUTHORIZED: grpc.StatusCode.UNAUTHENTICATED,
}


def code(refusal: Refusal) -> grpc.StatusCode:
    return _CODES.get(refusal.status, grpc.StatusCode.INVALID_ARGUMENT)


def status(refusal: Refusal) -> Status:
    return Status(code=code(refusal).value[0], message=well_formed(str(refusal)))


def trailers(refusal: Refusal) -> tuple[tuple[str, bytes], ...]:
    if not refusal.retry_seconds:
        return ()
    detailed = status(refusal)
    detailed.details.add().Pack(RetryInfo(retry_delay={"seconds": ceil(refusal.retry_seconds)}))
    return ((_DETAILS, detailed.SerializeToString()),)


def retry_after(trailing: Iterable[tuple[str, str | bytes]]) -> str | None:
    """The seconds in a reply's `RetryInfo`, when it has one."""
    info = RetryInfo()
    with suppress(DecodeError):
        for key, value in trailing:
            if key == _DETAILS and any(d.Unpack(info) for d in Status.FromString(value).details):
                return str(max(0, info.retry_delay.seconds + (info.retry_delay.nanos > 0)))
    return None
