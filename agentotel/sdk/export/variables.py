"""Reads the standard `OTEL_*` variables that set up the export."""

import os
from importlib.metadata import entry_points
from typing import Any, Literal

from agentotel.model.faults import logger

Signal = Literal["traces", "metrics"]

# Both transports name their kinds of compression alike.
COMPRESSIONS = {"none": "NoCompression", "gzip": "Gzip", "deflate": "Deflate"}


def otlp(signal: Signal, name: str) -> str:
    """Returns an `OTEL_EXPORTER_OTLP_` setting, for one signal or for all."""
    own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}")
    return (own or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def protocol(signal: Signal) -> str:
    return otlp(signal, "PROTOCOL").lower() or "http/protobuf"


def exporters(signal: Signal) -> list[str]:
    setting = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").strip().lower()
    if not setting and signal == "metrics":
        # Whoever says where only the traces go has no place for metrics.
        only_traces = otlp("traces", "ENDPOINT") and not otlp("metrics", "ENDPOINT")
        if only_traces or "otlp" not in exporters("traces"):
            return []
    names = [name.strip() for name in (setting or "otlp").split(",")]
    return [name for name in names if name and name != "none"]


def credentials(transport: Literal["HTTP", "GRPC"]) -> Any:
    """Returns the session or channel credentials of the provider that is named, if one is."""
    prefix = f"OTEL_PYTHON_EXPORTER_OTLP_{transport}"
    name = os.environ.get(f"{prefix}_CREDENTIAL_PROVIDER")
    name = name or os.environ.get(f"{prefix}_TRACES_CREDENTIAL_PROVIDER")
    return plugin("opentelemetry_otlp_credential_provider", name) if name else None


def plugin(group: str, name: str) -> Any:
    for entry in entry_points(group=group, name=name):
        return entry.load()()
    raise LookupError(f"{name!r} is not installed")


def compression(signal: Signal) -> str:
    """Left to read the setting itself, the gRPC exporter refuses even the standard `none`."""
    asked = otlp(signal, "COMPRESSION").lower() or "none"
    if asked not in COMPRESSIONS:
        logger.warning("OTLP compression %r is not supported; using gzip", asked)
        asked = "gzip"
    return asked
