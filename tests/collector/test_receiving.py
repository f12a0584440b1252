import asyncio
import gzip
import io
import json
import zlib

import cramjam
import grpc
import pytest
from google.rpc.status_pb2 import Status

from agentotel.collector import pipeline
from agentotel.collector.otlp.refusal import MAX_REQUEST_BYTES
from tests.collector.support import JSON, PROTOBUF, agent_run, encode

UNKNOWN_FIELD = b"\xf8\x07\x01"


async def chunks(body):
    for start in range(0, len(body), 2**16):
        yield body[start : start + 2**16]


@pytest.mark.parametrize("content_type", [PROTOBUF, JSON])
@pytest.mark.parametrize(
    ("encoding", "compress"),
    [
        (None, bytes),
        ("gzip", gzip.compress),
        ("gzip", lambda body: gzip.compress(body[:50]) + gzip.compress(body[50:])),
        ("deflate", zlib.compress),
    ],
)
@pytest.mark.parametrize("send", [bytes, chunks])
async def test_http_is_read_and_forwarded_unchanged(
    processor, hop, content_type, encoding, compress, send
):
    body = compress(encode(agent_run(), content_type))
    response = await processor.post(send(body), content_type, encoding)
    assert (response.status, response.content_type) == (200, content_type)
    assert response.body == (b"{}" if content_type == JSON else b"")
    path, headers, forwarded = hop.requests[0]
    assert (path, forwarded) == ("/v1/traces", body)
    assert (headers["Content-Type"], headers.get("Content-Encoding")) == (content_type, encoding)
    assert "repeated-call" in [finding.rule for finding in processor.shown]


COLLECTOR_ENCODINGS = [
    ("zlib", zlib.compress),
    ("zstd", cramjam.zstd.compress),
    ("snappy", cramjam.snappy.compress_raw),
    ("snappy", cramjam.snappy.compress),
    ("x-snappy-framed", cramjam.snappy.compress),
    ("lz4", cramjam.lz4.compress),
]


@pytest.mark.parametrize(("encoding", "compress"), COLLECTOR_ENCODINGS)
async def test_the_collectors_other_encodings_are_read_and_forwarded_as_gzip(
    processor, hop, encoding, compress
):
    body = encode(agent_run()) + UNKNOWN_FIELD
    assert (await processor.post(bytes(compress(body)), encoding=encoding)).status == 200
    _, headers, forwarded = hop.requests[0]
    assert (headers["Content-Encoding"], gzip.decompress(forwarded)) == ("gzip", body)
    assert "repeated-call" in [finding.rule for finding in processor.shown]


@pytest.mark.parametrize(("encoding", "compress"), COLLECTOR_ENCODINGS)
async def test_every_encoding_refuses_too_much_and_too_little(processor, hop, encoding, compress):
    too_large = bytes(compress(bytes(MAX_REQUEST_BYTES + 1)))
    assert (await processor.post(too_large, encoding=encoding)).status == 413
    cut_off = bytes(compress(encode(agent_run())))[:-20]
    response = await processor.post(cut_off, encoding=encoding)
    assert response.status == 400
    assert f"not {encoding} data" in Status.FromString(response.body).message
    assert not hop.attempts


@pytest.mark.parametrize("compression", [None, grpc.Compression.Gzip, grpc.Compression.Deflate])
async def test_grpc_is_read_and_forwarded_unchanged(processor, hop, compression):
    body = encode(agent_run()) + UNKNOWN_FIELD
    assert await processor.call(body, compression=compression) == b""
    _, headers, forwarded = hop.requests[0]
    inflate = {None: bytes, "gzip": gzip.decompress, "deflate": zlib.decompress}
    assert inflate[headers.get("Content-Encoding")](forwarded) == body
    assert "repeated-call" in [finding.rule for finding in processor.shown]


async def test_grpc_takes_more_than_its_own_default_of_4_mib(processor, hop):
    spans = agent_run(1, failing=False)
    spans[0].attributes["padding"] = "x" * 5 * 2**20
    await processor.call(encode(spans))
    assert len(hop.requests[0][2]) > 5 * 2**20


@pytest.mark.parametrize(("body", "content_type"), [(b"", PROTOBUF), (b"{}", JSON)])
async def test_an_empty_request_succeeds(processor, body, content_type):
    assert (await processor.post(body, content_type)).status == 200


async def test_json_as_javascript_cuts_it_is_read(processor):
    body = encode(agent_run(), JSON).replace(b'"shop"', rb'"shop\ud83d"')
    assert (await processor.post(body, f"{JSON}; charset=utf-8")).status == 200
    assert processor.shown
    assert await processor.metric("faults_total") == 0


@pytest.mark.parametrize(
    ("body", "content_type", "encoding", "status", "cause"),
    [
        (b"\xff\xff\xff", PROTOBUF, None, 400, "not an OTLP protobuf"),
        (b'{"resourceSpans": [', JSON, None, 400, "not valid JSON"),
        (b"\xff", JSON, None, 400, "not valid JSON"),
        (b'{"resource_spans": []}', JSON, None, 400, "lowerCamelCase"),
        (b"[]", JSON, None, 400, "JSON object"),
        (b"[" * 100_000, JSON, None, 400, "nested too deeply"),
        (b'{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]}]}', JSON, None, 400, "traceId"),
        (b"plain", PROTOBUF, "gzip", 400, "not gzip"),
        (gzip.compress(b"{}")[:-4], JSON, "gzip", 400, "cut off"),
        (b"{}", JSON, "br", 415, "Content-Encoding"),
        (b"{}", "text/plain", None, 415, "Content-Type"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_request_gets_a_status_and_the_server_carries_on(
    processor, hop, body, content_type, encoding, status, cause
):
    response = await processor.post(body, content_type, encoding)
    assert response.status == status
    if content_type == JSON:
        assert cause in json.loads(response.body)["message"]
    else:
        assert cause in Status.FromString(response.body).message
    assert not hop.attempts
    assert (await processor.post(encode(agent_run()))).status == 200
    assert await processor.metric("requests_total", outcome="rejected") == 1


async def test_a_bad_grpc_request_is_an_invalid_argument(processor):
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await processor.call(b"\xff\xff\xff")
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    await processor.call(encode(agent_run()))


async def test_the_size_limit_holds_however_the_bytes_come(processor, hop):
    large = bytes(MAX_REQUEST_BYTES + 1)
    assert (await processor.post(gzip.compress(large, 1), encoding="gzip")).status == 413
    assert (await processor.post(io.BytesIO(large))).status == 413
    assert (await processor.post(chunks(large))).status == 413
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await processor.call(large, compression=grpc.Compression.Gzip)
    assert refusal.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert not hop.attempts
    assert (await processor.request("GET", "/healthz")).status == 200


async def test_bodies_being_read_count_against_the_budget(processor, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_BYTES_IN_FLIGHT", 1000)
    monkeypatch.setattr(pipeline, "READ_SECONDS", 1)
    reader, writer = await asyncio.open_connection(*processor.bound["http"])
    head = f"POST /v1/traces HTTP/1.1\r\nHost: a\r\nContent-Type: {PROTOBUF}\r\n"
    writer.write(f"{head}Content-Length: 2000\r\n\r\n".encode() + bytes(900))
    await processor.until_metric("in_flight_bytes", 900)
    body = encode(agent_run())
    assert (await processor.post(body)).status == 503
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await processor.call(body)
    assert refusal.value.code() is grpc.StatusCode.UNAVAILABLE

    assert b" 503 " in await reader.readline(), "the stalled client loses its share"
    writer.close()
    assert (await processor.post(body)).status == 200
    assert await processor.metric("in_flight_bytes") == 0


@pytest.mark.parametrize(("part", "content_type"), [(b"\n\x00", PROTOBUF), (b"{},", JSON)])
async def test_a_flood_of_empty_parts_is_refused_unparsed(processor, part, content_type):
    response = await processor.post(gzip.compress(part * 6_000_000, 1), content_type, "gzip")
    assert response.status == 413
    assert b"small parts" in response.body


async def test_protobuf_that_is_nested_too_deeply_is_refused(processor):
    body = b""
    # From the inside: arrays in arrays, an attribute, a resource, the request.
    for tag in b"\x0a\x2a" * 1000 + b"\x12\x0a\x0a\x0a":
        body = bytes([tag, len(body) & 127 | 128, len(body) >> 7]) + body
    assert (await processor.post(body)).status == 400
