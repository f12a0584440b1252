"""Sends an empty OTLP request to the configured endpoint, and to no other address.

Nothing that the server or a library says is quoted, because it may repeat a credential.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import SplitResult, urlsplit

import grpc
import requests
from opentelemetry.util.re import parse_env_headers

from agentotel.sdk.export import exporters

Check = tuple[Literal["ok", "note", "problem"], str]

_TIMEOUT_SECONDS = 3
_EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_PATH = "/v1/traces"
_TLS_FILES = ("CERTIFICATE", "CLIENT_KEY", "CLIENT_CERTIFICATE")
_CREDENTIALS = "refuses the credentials. Check OTEL_EXPORTER_OTLP_HEADERS."
_UNREACHABLE = (
    "cannot be reached. Start a collector there (`agentotel collect` will do), "
    "or set OTEL_EXPORTER_OTLP_ENDPOINT."
)


def _setting(name: str) -> str:
    return exporters.variable("traces", name)


def check_endpoint() -> Iterator[Check]:
    protocol = exporters.protocol("traces")
    if protocol not in ("grpc", "http/protobuf"):
        yield "note", f"The protocol {protocol} is not supported, so http/protobuf is used."
    written = [pair for pair in _setting("HEADERS").split(",") if pair.strip()]
    headers = dict(parse_env_headers(_setting("HEADERS"), liberal=True))
    if len(headers) < len(written):
        yield "problem", "A header is dropped. Write OTEL_EXPORTER_OTLP_HEADERS as a=1,b=2."
    if missing := [n for n in _TLS_FILES if _setting(n) and not os.path.isfile(_setting(n))]:
        yield "problem", f"OTEL_EXPORTER_OTLP_{missing[0]} names no file."
        return
    try:
        yield _check_grpc(headers) if protocol == "grpc" else _check_http(headers)
    except ValueError:
        yield "problem", "OTEL_EXPORTER_OTLP_ENDPOINT or a header is malformed."


def _check_http(headers: dict[str, str]) -> Check:
    base = _setting("ENDPOINT") or "http://localhost:4318"
    exact = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    url = urlsplit(base if exact else base.removesuffix("/") + _PATH)
    if url.scheme not in ("http", "https") or not url.hostname:
        return "problem", "The OTLP endpoint must begin with http:// or https://."
    name = _public(url)
    try:
        status, content_type = _post(url, headers)
    except requests.exceptions.SSLError:
        fix = "Use http:// if it has no TLS, or name its CA in OTEL_EXPORTER_OTLP_CERTIFICATE."
        return "problem", f"{name} fails the TLS handshake. {fix}"
    except OSError:
        status, content_type = 0, ""
    if 200 <= status < 300 and "html" not in content_type and "grpc" not in content_type:
        return "ok", f"{name} accepts OTLP over HTTP."
    if _call(url, url.scheme == "https", {}) in (
        grpc.StatusCode.OK,
        grpc.StatusCode.UNAUTHENTICATED,
    ):
        fix = "Set OTEL_EXPORTER_OTLP_PROTOCOL=grpc, or use its HTTP port, usually 4318."
        return "problem", f"{name} speaks gRPC, but the exporter sends HTTP. {fix}"
    return "problem", f"{name} {_explain_status(status, url.path)}"


def _explain_status(status: int, path: str) -> str:
    if not status:
        return _UNREACHABLE
    if status in (401, 403):
        return f"(HTTP {status}) {_CREDENTIALS}"
    if path.endswith(_PATH * 2):
        return f"answers HTTP {status}. Remove {_PATH} from OTEL_EXPORTER_OTLP_ENDPOINT."
    if not path.endswith(_PATH):
        return f"answers HTTP {status}. Add {_PATH} to OTEL_EXPORTER_OTLP_TRACES_ENDPOINT."
    if status < 300:
        return "answers with a web page. Use the backend's OTLP port, usually 4318."
    return (
        f"answers HTTP {status} to an empty OTLP request. Check the address and the server's log."
    )


def _check_grpc(headers: dict[str, str]) -> Check:
    endpoint = _setting("ENDPOINT") or "http://localhost:4317"
    url = urlsplit(endpoint if "://" in endpoint else f"//{endpoint}")
    if url.hostname in (None, "unix"):
        return "note", "The gRPC endpoint is not HOST:PORT, so it is not tested here."
    url = url if url.port else url._replace(netloc=f"{url.netloc}:443")
    insecure = _setting("INSECURE").lower()
    tls = url.scheme == "https" or (insecure != "true" if insecure else url.scheme != "http")
    name, code = _public(url), _call(url, tls, headers)
    if code is grpc.StatusCode.OK:
        return "ok", f"{name} accepts OTLP over gRPC."
    if code in (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED):
        return "problem", f"{name} {_CREDENTIALS}"
    if code not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
        return "problem", f"{name} answers {code.name} to an empty OTLP trace request over gRPC."
    # These two go without the headers, which must not travel in the clear.
    if tls and _call(url, False, {}) is grpc.StatusCode.OK:
        return "problem", f"{name} has no TLS, but the exporter uses it. Begin it with http://."
    try:
        _post(urlsplit(f"{url.scheme or 'http'}://{_address(url)}{_PATH}"), {})
    except OSError:
        return "problem", f"{name} {_UNREACHABLE}"
    fix = "Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, or use its gRPC port, usually 4317."
    return "problem", f"{name} speaks HTTP, but the exporter sends gRPC. {fix}"


def _post(url: SplitResult, headers: dict[str, str]) -> tuple[int, str]:
    authority, key, certificate = map(_setting, _TLS_FILES)
    with requests.post(
        url.geturl(),
        headers={"Content-Type": "application/x-protobuf"} | headers,
        verify=authority or True,
        cert=(certificate, key) if key else certificate or None,
        timeout=_TIMEOUT_SECONDS,
        allow_redirects=False,
        stream=True,
    ) as response:
        return response.status_code, response.headers.get("Content-Type", "")


def _call(url: SplitResult, tls: bool, headers: dict[str, str]) -> grpc.StatusCode:
    files = [Path(path).read_bytes() if path else None for path in map(_setting, _TLS_FILES)]
    channel = (
        grpc.secure_channel(_address(url), grpc.ssl_channel_credentials(*files))
        if tls
        else grpc.insecure_channel(_address(url))
    )
    with channel:
        try:
            export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(_EXPORT)
            export(b"", _TIMEOUT_SECONDS, tuple(headers.items()))
        except grpc.RpcError as error:
            return error.code()
    return grpc.StatusCode.OK


def _address(url: SplitResult) -> str:
    """With the port spelled out, because gRPC and HTTP assume different ones."""
    host = url.netloc.rpartition("@")[2]
    return host if url.port else f"{host}:{80 if url.scheme == 'http' else 443}"


def _public(url: SplitResult) -> str:
    """Without the user, the password, the query and any part of the path that may be a token."""
    path = re.sub(r"[^/]{12,}", "***", url.path)
    return f"{url.scheme}://{_address(url)}{path}".removeprefix("://")
