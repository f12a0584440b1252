"""Decompresses a request in each encoding that the OpenTelemetry Collector can send."""

import mmap
import zlib
from collections.abc import Callable
from functools import partial
from http import HTTPStatus

from agentotel.collector.otlp.refusal import MAX_REQUEST_BYTES, Refusal

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
# Each member copies the rest of the body, so their number needs a bound.
_MAX_GZIP_MEMBERS = 64
_SNAPPY_HEADER = b"\xff\x06\x00\x00sNaPpY"


def decompress(encoding: str, body: bytes) -> bytes:
    """Returns the plain body, or raises `Refusal` if it is damaged or too large."""
    if encoding not in _DECOMPRESSORS:
        message = f"the Content-Encoding must be {', '.join(_DECOMPRESSORS)} or none"
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, message)
    try:
        return _DECOMPRESSORS[encoding](body)
    except (zlib.error, ValueError) as error:
        raise Refusal(HTTPStatus.BAD_REQUEST, f"not {encoding} data: {error}") from None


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


def _with_cramjam(codec: str, body: bytes) -> bytes:
    import cramjam  # Most clients send gzip, and never need it.

    # Under the name `snappy`, older Collectors send frames and newer ones a single block.
    is_block = codec == "snappy" and not body.startswith(_SNAPPY_HEADER)
    try:
        if is_block:
            if cramjam.snappy.decompress_raw_len(body) > MAX_REQUEST_BYTES:
                raise Refusal.too_large()
            return bytes(cramjam.snappy.decompress_raw(body))
        # A mapping takes memory only for the pages that are written.
        with mmap.mmap(-1, MAX_REQUEST_BYTES) as plain:
            size: int = getattr(cramjam, codec).decompress_into(body, plain)
            return plain[:size]
    except cramjam.DecompressionError as error:
        if "failed to write whole buffer" in str(error):
            raise Refusal.too_large() from None
        raise ValueError(error) from None


_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": _inflate,
    "deflate": _inflate,
    "zlib": _inflate,
    "zstd": partial(_with_cramjam, "zstd"),
    "snappy": partial(_with_cramjam, "snappy"),
    "x-snappy-framed": partial(_with_cramjam, "snappy"),
    "lz4": partial(_with_cramjam, "lz4"),
}
