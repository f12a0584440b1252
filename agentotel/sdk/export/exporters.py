"""The exporters that the standard `OTEL_*` variables ask for."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Literal

from agentotel.model.faults import logger

Signal = Literal["traces", "metrics"]

_OTLP = {
    "traces": "trace_exporter.OTLPSpanExporter",
    "metrics": "metric_exporter.OTLPMetricExporter",
}
# Both transports name their kinds of compression alike.
_COMPRESSIONS = {"none": "NoCompression", "gzip": "Gzip", "deflate": "Deflate"}


def variable(signal: Signal, name: str) -> str:
    """An `OTEL_EXPORTER_OTLP_` setting, for one signal or for all."""
    own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}")
    return (own or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def protocol(signal: Signal) -> str:
    return variable(signal, "PROTOCOL").lower() or "http/protobuf"


def chosen(signal: Signal) -> list[str]:
    setting = os.environ.get(f"OTEL_{signal.upper()}_EXPORTER", "").strip().lower()
    if not setting and signal == "metrics":
        # Whoever says where only the traces go has no place for metrics.
        only_traces = variable("traces", "ENDPOINT") and not variable("metrics", "ENDPOINT")
        setting = "none" if only_traces or "otlp" not in chosen("traces") else ""
    names = [name.strip() for name in (setting or "otlp").split(",")]
    return [name for name in names if name and name != "none"]


def create(signal: Signal, name: str, on_rejected: Callable[[int, str], None] | None = None) -> Any:
    """An exporter. `on_rejected` hears of the spans that an OTLP backend turns down, and why."""
    if name == "otlp":
        return _otlp(signal, on_rejected)
    for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
        return entry.load()()
    raise LookupError(f"OTEL_{signal.upper()}_EXPORTER names it, but it is not installed")


@contextmanager
def explained(signal: Signal, name: str) -> Iterator[None]:
    """A bad setting costs one exporter, and neither the others nor detection."""
    try:
        yield
    except Exception as error:
        logger.error(
            "the %s exporter %r is off; check the OTEL_* settings: %s", signal, name, error
        )


def _otlp(signal: Signal, on_rejected: Callable[[int, str], None] | None) -> Any:
    from agentotel.sdk.export import encoding, rejections

    if protocol(signal) not in ("grpc", "http/protobuf"):
        logger.warning("OTLP protocol %r is not supported; using http/protobuf", protocol(signal))
    transport = "grpc" if protocol(signal) == "grpc" else "http"
    module_name, class_name = _OTLP[signal].split(".")
    module = import_module(f"opentelemetry.exporter.otlp.proto.{transport}.{module_name}")
    options = {"compression": module.Compression[_compression(signal)]}
    if on_rejected and transport == "http":
        options["session"] = rejections.http_session(on_rejected)
    exporter = getattr(module, class_name)(**options)
    if on_rejected and transport == "grpc":
        rejections.watch_grpc(exporter, on_rejected)
    if signal == "traces":
        encoding.install(exporter)
    return exporter


def _compression(signal: Signal) -> str:
    """Left to read the setting itself, the gRPC exporter refuses even the standard `none`."""
    asked = variable(signal, "COMPRESSION").lower() or "none"
    if asked not in _COMPRESSIONS:
        logger.warning("OTLP compression %r is not supported; using gzip", asked)
        asked = "gzip"
    return _COMPRESSIONS[asked]
