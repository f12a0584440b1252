"""What stands between this environment and a span arriving. Secrets are never quoted."""

import logging
import os
import platform
import sys
from collections.abc import Iterator
from importlib.metadata import entry_points, version

from agentotel.sdk import patching, settings
from agentotel.sdk.export import variables
from agentotel.sdk.export.probes import Check, check_endpoint
from agentotel.version import __version__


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
    share = 0 if sampler.endswith("always_off") else ratio if "traceidratio" in sampler else 1
    if share <= 0:
        yield "problem", f"OTEL_TRACES_SAMPLER={sampler} samples no new trace. Unset it."
    elif share < 1:
        yield "note", f"OTEL_TRACES_SAMPLER={sampler} exports only {share * 100:g}% of new traces."


def _libraries() -> Iterator[Check]:
    absent = []
    for _, integration in sorted(patching.available().items()):
        library, installed = integration.distribution, integration.installed_version()
        if installed is None:
            absent.append(library)
        elif integration.supports(installed):
            yield "ok", f"{library} {installed} is traced."
        else:
            supported = f"{library}>={integration.oldest},<{integration.below}"
            yield "problem", f"{library} {installed} is not traced. Install '{supported}'."
    if absent:
        yield "note", f"Supported, but not installed for this Python: {', '.join(absent)}."


def _export() -> Iterator[Check]:
    names = variables.exporters("traces")
    if not names:
        yield "problem", "OTEL_TRACES_EXPORTER=none exports nothing. Unset it, or set it to otlp."
    for name in names:
        if name == "otlp":
            yield from check_endpoint()
        elif entry_points(group="opentelemetry_traces_exporter", name=name):
            yield "note", f"OTEL_TRACES_EXPORTER sends spans to {name}, which is not tested here."
        else:
            yield "problem", f"OTEL_TRACES_EXPORTER names {name}, which is not installed."
