"""Our own providers and exporters, for an application that has none."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from agentotel.model.faults import logger
from agentotel.sdk.export import variables
from agentotel.sdk.export.delivery import BrokenExporter, Delivery, Flusher

if TYPE_CHECKING:
    from opentelemetry.sdk.metrics import MeterProvider

_INSTANCE_ID = "service.instance.id"


class OwnProviders:
    """A tracer provider and a meter provider, with the exporters that the variables ask for."""

    def __init__(self, service_name: str | None, export: bool) -> None:
        self._resource = Resource.create({"service.name": service_name} if service_name else {})
        self._metric_exporters = variables.exporters("metrics") if export else []
        self.tracers = TracerProvider(resource=self._resource, shutdown_on_exit=False)
        self.deliveries: list[Delivery] = []
        span_exporters = variables.exporters("traces") if export else []
        for name in span_exporters:
            self.deliveries.append(_delivery(name))
            self.tracers.add_span_processor(self.deliveries[-1])
        self._start(own_id=_INSTANCE_ID not in self._resource.attributes)
        if self._metric_exporters != ["otlp"]:
            self.meters()  # A server that is scraped must not wait for the first step.

    def _start(self, own_id: bool) -> None:
        if own_id:  # Processes that share an id overwrite each other's cumulative metrics.
            self._resource = self._resource.merge(Resource({_INSTANCE_ID: str(uuid4())}))
        self._lock = threading.RLock()
        self._meters: MeterProvider | None = None
        self.span_flusher = Flusher(self.tracers.force_flush)
        self.metric_flusher = Flusher(self._send_metrics, every=_metric_interval())

    def after_fork(self) -> None:
        """A child counts from zero, or the parent's counts would be reported again."""
        self._inherited = self._meters  # Collecting it would close the parent's connections.
        for delivery in self.deliveries:
            delivery.counts.after_fork()
        self._start(own_id=True)

    def meters(self) -> "MeterProvider | None":
        with self._lock:
            if self._meters is None and self._metric_exporters:
                self._meters = self._create_meters()
            return self._meters

    def _create_meters(self) -> "MeterProvider":
        from opentelemetry.sdk.metrics import MeterProvider
        from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

        readers = []
        for name in self._metric_exporters:
            with _explained("metrics", name):
                found = _metric_exporter(name)
                if not isinstance(found, MetricReader):
                    # Our flusher keeps the time: the reader's own thread would restart in a child.
                    found = PeriodicExportingMetricReader(found, math.inf)
                readers.append(found)
        return MeterProvider(readers, self._resource, shutdown_on_exit=False)

    def _send_metrics(self) -> None:
        if self._meters:
            self._meters.force_flush()

    def stop(self) -> None:
        """Does not make the caller wait."""
        self.span_flusher.stop(self.tracers.shutdown)
        self.metric_flusher.stop(lambda: self._meters and self._meters.shutdown())


def _delivery(exporter_name: str) -> Delivery:
    with _explained("traces", exporter_name):
        return Delivery(partial(_span_exporter, exporter_name))
    return Delivery(lambda _: BrokenExporter())


@contextmanager
def _explained(signal: variables.Signal, name: str) -> Iterator[None]:
    """A bad setting costs one exporter, and neither the others nor detection."""
    try:
        yield
    except Exception as error:
        logger.error(
            "the %s exporter %r is off; check the OTEL_* settings: %s", signal, name, error
        )


def _span_exporter(name: str, on_rejected: Callable[[int, str], None]) -> Any:
    if name != "otlp":
        return variables.plugin("opentelemetry_traces_exporter", name)
    if _transport("traces") == "grpc":
        from agentotel.sdk.export.otlp_grpc import GrpcExporter

        return GrpcExporter(on_rejected)
    from agentotel.sdk.export.otlp import HttpExporter

    return HttpExporter(on_rejected)


def _metric_exporter(name: str) -> Any:
    if name != "otlp":
        return variables.plugin("opentelemetry_metrics_exporter", name)
    transport = _transport("metrics")
    module = import_module(f"opentelemetry.exporter.otlp.proto.{transport}.metric_exporter")
    compression = variables.COMPRESSIONS[variables.compression("metrics")]
    exporter = module.OTLPMetricExporter(compression=module.Compression[compression])
    if transport == "grpc":
        from agentotel.sdk.export.otlp_grpc import metric_gate

        exporter.export = metric_gate.around(exporter.export)
    return exporter


def _transport(signal: variables.Signal) -> str:
    protocol = variables.protocol(signal)
    if protocol not in ("grpc", "http/protobuf"):
        logger.warning("OTLP protocol %r is not supported; using http/protobuf", protocol)
    return "grpc" if protocol == "grpc" else "http"


def _metric_interval() -> float:
    asked = os.environ.get("OTEL_METRIC_EXPORT_INTERVAL", "").strip()
    return (int(asked) if asked.isdigit() else 0) / 1000 or 60.0
