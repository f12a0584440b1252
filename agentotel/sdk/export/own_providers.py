"""Our own providers and exporters, for an application that has none."""

import math
import os
import threading
from functools import partial
from typing import TYPE_CHECKING
from uuid import uuid4

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from agentotel.sdk.export import exporters
from agentotel.sdk.export.delivery import BrokenExporter, Delivery
from agentotel.sdk.export.flusher import Flusher

if TYPE_CHECKING:
    from opentelemetry.sdk.metrics import MeterProvider

_INSTANCE_ID = "service.instance.id"


class Pipeline:
    def __init__(self, service_name: str | None, export: bool) -> None:
        self._resource = Resource.create({"service.name": service_name} if service_name else {})
        self._metric_exporters = exporters.chosen("metrics") if export else []
        self.tracers = TracerProvider(resource=self._resource, shutdown_on_exit=False)
        self.deliveries: list[Delivery] = []
        for name in exporters.chosen("traces") if export else ():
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
            delivery.tally.after_fork()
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
            with exporters.explained("metrics", name):
                found = exporters.create("metrics", name)
                # Our flusher keeps the time: the reader's own thread would restart in a child.
                pulled = isinstance(found, MetricReader)
                readers.append(found if pulled else PeriodicExportingMetricReader(found, math.inf))
        return MeterProvider(readers, self._resource, shutdown_on_exit=False)

    def _send_metrics(self) -> None:
        if self._meters:
            self._meters.force_flush()

    def stop(self) -> None:
        """Does not make the caller wait."""
        self.span_flusher.stop(self.tracers.shutdown)
        self.metric_flusher.stop(lambda: self._meters and self._meters.shutdown())


def _delivery(exporter_name: str) -> Delivery:
    with exporters.explained("traces", exporter_name):
        return Delivery(partial(exporters.create, "traces", exporter_name))
    return Delivery(lambda _: BrokenExporter())


def _metric_interval() -> float:
    asked = os.environ.get("OTEL_METRIC_EXPORT_INTERVAL", "").strip()
    return (int(asked) if asked.isdigit() else 0) / 1000 or 60.0
