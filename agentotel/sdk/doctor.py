"""Finds what stands between this environment and a span arriving.

It sends an empty OTLP request to the configured endpoint, and to no other address. Nothing that
the server or a library says is quoted, because it may repeat a credential.
"""

import logging
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, entry_points, version
from typing import Literal
from urllib.parse import SplitResult, urlsplit

import grpc
import requests

from agentotel.sdk import patching, settings
from agentotel.sdk.export import otlp, otlp_grpc, variables
from agentotel.sdk.export.otlp import PATH, TLS_FILES, setting
from agentotel.version import __version__

Check = tuple[Literal["ok", "note", "problem"], str]

_TIMEOUT_SECONDS = 3
_CREDENTIALS = "refuses the credentials. Check OTEL_EXPORTER_OTLP_HEADERS."
_UNREACHABLE = (
    "cannot be reached. Start a collector there (`agentotel collect` will do), "
    "or set OTEL_EXPORTER_OTLP_ENDPOINT."
)
_POLICY = {
    "enforced": " A policy is enforced.",
    "reported": " A policy is only reported, except on tools that have @agentotel.tool.",
    None: "",
}
# Agent frameworks and model clients that users may expect to see traced.
_OTHER_LIBRARIES = set(
    """ag2 agent-framework-core agno camel-ai claude-agent-sdk cohere google-cloud-aiplatform
    google-generativeai groq haystack-ai instructor mistralai ollama pyautogen semantic-kernel
    together""".split()
)
_NO_INTEGRATION = (
    "has no integration. Only the calls that it makes through a traced library, and any spans "
    "that it writes to the application's TracerProvider, are seen. A policy cannot stop its tools."
)


def diagnose() -> Iterator[Check]:
    # OpenTelemetry's warning about a malformed header quotes the header.
    logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
    versions = f"agentotel {__version__}, opentelemetry-sdk {version('opentelemetry-sdk')}"
    yield "ok", f"{versions}, Python {platform.python_version()} ({sys.executable})"
    yield from _settings()
    yield from _libraries()
    yield from _export()


def _settings() -> Iterator[Check]:
    for variable in ("AGENTOTEL_DISABLED", "OTEL_SDK_DISABLED"):
        if settings.flag(variable, False):
            yield "problem", f"{variable} switches tracing off. Unset it."
    chosen = settings.from_environment()
    detection, capture = ("on" if on else "off" for on in (chosen.detect, chosen.capture_content))
    yield "ok", f"Detection is {detection} and content capture is {capture}, unless init() says so."
    yield from _sampling()
    if name := os.environ.get("OTEL_SERVICE_NAME"):
        yield "ok", f"The service is named {name}."
    elif "service.name" not in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", ""):
        yield "note", "OTEL_SERVICE_NAME is unset: unless init() names it, it is unknown_service."


def _sampling() -> Iterator[Check]:
    sampler = os.environ.get("OTEL_TRACES_SAMPLER", "").strip().lower()
    try:
        ratio = float(os.environ.get("OTEL_TRACES_SAMPLER_ARG", "1"))
    except ValueError:
        ratio = 1  # As in OpenTelemetry's SDK.
    share = ratio if "traceidratio" in sampler else 1
    if share <= 0 or sampler.endswith("always_off"):
        yield "problem", f"OTEL_TRACES_SAMPLER={sampler} samples no new trace. Unset it."
    elif share < 1:
        yield "note", f"OTEL_TRACES_SAMPLER={sampler} exports only {share * 100:g}% of new traces."


def _libraries() -> Iterator[Check]:
    absent = []
    integrations = patching.available()
    for name, integration in sorted(integrations.items()):
        library, installed = integration.distribution, integration.installed_version()
        if installed is None:
            absent.append(library)
        elif name in patching.disabled():
            yield "note", f"{library} {installed} is switched off in {patching.DISABLED_VARIABLE}."
        elif not integration.supports(installed):
            supported = f"{library}>={integration.oldest},<{integration.below}"
            yield "problem", f"{library} {installed} is not traced. Install '{supported}'."
        elif missing := integration.missing_function():
            fix = f"Upgrade agentotel, or install '{library}=={integration.oldest}.*'."
            yield "problem", f"{library} {installed} is not traced, as it lacks {missing}. {fix}"
        else:
            what = f": {integration.traces}" if integration.traces else ""
            yield "ok", f"{library} {installed} is traced{what}.{_POLICY[integration.policy]}"
    traced = {integration.distribution for integration in integrations.values()}
    for library in sorted(_OTHER_LIBRARIES - traced):
        with suppress(PackageNotFoundError):
            yield "note", f"{library} {version(library)} {_NO_INTEGRATION}"
    if absent:
        yield "note", f"Supported, but not installed for this Python: {', '.join(absent)}."


def _export() -> Iterator[Check]:
    names = variables.exporters("traces")
    if not names:
        yield "problem", "OTEL_TRACES_EXPORTER=none exports nothing. Unset it, or set it to otlp."
    for name in names:
        if name == "otlp":
            yield from _check_endpoint()
        elif entry_points(group="opentelemetry_traces_exporter", name=name):
            yield "note", f"OTEL_TRACES_EXPORTER sends spans to {name}, which is not tested here."
        else:
            yield "problem", f"OTEL_TRACES_EXPORTER names {name}, which is not installed."


def _check_endpoint() -> Iterator[Check]:
    protocol = variables.protocol("traces")
    if protocol not in ("grpc", "http/protobuf"):
        yield "note", f"The protocol {protocol} is not supported, so http/protobuf is used."
    written = [pair for pair in setting("HEADERS").split(",") if pair.strip()]
    headers = otlp.headers()
    if len(headers) < len(written):
        yield "problem", "A header is dropped. Write OTEL_EXPORTER_OTLP_HEADERS as a=1,b=2."
    if missing := [n for n in TLS_FILES if setting(n) and not os.path.isfile(setting(n))]:
        yield "problem", f"OTEL_EXPORTER_OTLP_{missing[0]} names no file."
        return
    try:
        yield _check_grpc(headers) if protocol == "grpc" else _check_http(headers)
    except LookupError as error:
        yield "problem", f"The credential provider {error}."
    except ValueError:
        yield "problem", "OTEL_EXPORTER_OTLP_ENDPOINT or a header is malformed."


def _check_http(headers: dict[str, str]) -> Check:
    url = urlsplit(otlp.http_url())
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
    if path.endswith(PATH * 2):
        return f"answers HTTP {status}. Remove {PATH} from OTEL_EXPORTER_OTLP_ENDPOINT."
    if not path.endswith(PATH):
        return f"answers HTTP {status}. Add {PATH} to OTEL_EXPORTER_OTLP_TRACES_ENDPOINT."
    if status < 300:
        return "answers with a web page. Use the backend's OTLP port, usually 4318."
    return (
        f"answers HTTP {status} to an empty OTLP request. Check the address and the server's log."
    )


def _check_grpc(headers: dict[str, str]) -> Check:
    endpoint = otlp_grpc.endpoint()
    url = urlsplit(endpoint if "://" in endpoint else f"//{endpoint}")
    if url.hostname in (None, "unix"):
        return "note", "The gRPC endpoint is not HOST:PORT, so it is not tested here."
    url = url if url.port else url._replace(netloc=f"{url.netloc}:443")
    tls = otlp_grpc.uses_tls()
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
        _post(urlsplit(f"{url.scheme or 'http'}://{_address(url)}{PATH}"), {})
    except OSError:
        return "problem", f"{name} {_UNREACHABLE}"
    fix = "Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, or use its gRPC port, usually 4317."
    return "problem", f"{name} speaks HTTP, but the exporter sends gRPC. {fix}"


def _post(url: SplitResult, headers: dict[str, str]) -> tuple[int, str]:
    options = otlp.http_options(headers)
    with requests.post(url.geturl(), timeout=_TIMEOUT_SECONDS, stream=True, **options) as response:
        return response.status_code, response.headers.get("Content-Type", "")


def _call(url: SplitResult, tls: bool, headers: dict[str, str]) -> grpc.StatusCode:
    with otlp_grpc.open_channel(_address(url), tls) as channel:
        try:
            export: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(
                otlp_grpc.METHOD
            )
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
