"""Where spans and metrics go: the application's providers, or else our own."""

import threading
import time
from collections.abc import Callable
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider

from agentotel.model.attributes import SCOPE
from agentotel.sdk import exporters
from agentotel.sdk.delivery import Delivery
from agentotel.sdk.guard import guard
from agentotel.sdk.instruments import Instruments
from agentotel.sdk.settings import Settings
from agentotel.version import __version__


class Providers:
    """Ours are never made global, so the application can still install its own later."""

    def __init__(self, settings: Settings) -> None:
        self._given = settings.tracer_provider
        self._own: TracerProvider | None = None
        self._own_meters: Any = None
        self._deliveries: list[Delivery] = []
        self._lost_at_last_flush = 0
        self._joined: trace.TracerProvider | None = None
        self._tracer: trace.Tracer = trace.NoOpTracer()
        self._meters = settings.meter_provider or metrics.get_meter_provider()
        if self._application_provider() is None:
            self._create(settings.service_name, settings.export)
        self.instruments = Instruments(self._meters.get_meter(SCOPE, __version__))

    def _application_provider(self) -> trace.TracerProvider | None:
        provider = self._given or trace.get_tracer_provider()
        return None if isinstance(provider, trace.ProxyTracerProvider) else provider

    def _create(self, service_name: str | None, export: bool) -> None:
        resource = Resource.create({"service.name": service_name} if service_name else {})
        self._own = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._tracer = self._own.get_tracer(SCOPE, __version__)
        if not export:
            return
        for exporter in exporters.create("traces"):
            self._deliveries.append(Delivery(exporter))
            self._own.add_span_processor(self._deliveries[-1])
        if _is_proxy(self._meters) and (metric_exporters := exporters.create("metrics")):
            from opentelemetry.sdk.metrics import MeterProvider
            from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

            readers = [
                found if isinstance(found, MetricReader) else PeriodicExportingMetricReader(found)
                for found in metric_exporters
            ]
            self._own_meters = self._meters = MeterProvider(
                readers, resource, shutdown_on_exit=False
            )

    def tracer(self) -> trace.Tracer:
        """Asked once for each run, so that a run's spans all go to one place."""
        if self._joined is None and (provider := self._application_provider()):
            self._joined, self._tracer = provider, provider.get_tracer(SCOPE, __version__)
            self._join_meters(even_if_unset=True)
        elif self._own_meters is self._meters:
            self._join_meters(even_if_unset=False)
        return self._tracer

    def _join_meters(self, even_if_unset: bool) -> None:
        theirs = metrics.get_meter_provider()
        if self._own_meters is self._meters and (even_if_unset or not _is_proxy(theirs)):
            self._meters = theirs
            self.instruments = Instruments(theirs.get_meter(SCOPE, __version__))

    def flush(self, timeout: float) -> bool:
        """Whether every span since the last flush was delivered in time."""
        deadline = time.monotonic() + timeout
        targets = {self._own, self._application_provider()} - {None}
        span_flushes = [_Background(target, timeout) for target in targets]
        metric_flush = _Background(self._meters, timeout)
        finished = all([flush.succeeded_by(deadline) for flush in span_flushes])  # noqa: C419
        if finished:
            metric_flush.succeeded_by(deadline)
        lost = sum(delivery.tally.lost for delivery in self._deliveries)
        lost_before, self._lost_at_last_flush = self._lost_at_last_flush, lost
        return finished and lost == lost_before

    def drain(self, patience: float) -> None:
        """Flush for as long as spans keep being delivered."""
        delivered = -1
        while self._deliveries and delivered < (now := self._delivered()):
            delivered = now
            if self.flush(patience):
                return

    def _delivered(self) -> int:
        return sum(delivery.tally.delivered for delivery in self._deliveries)

    def retire(self) -> None:
        """Deliver what is queued and stop, without making the caller wait."""
        for provider in (self._own, self._own_meters):
            if provider:
                threading.Thread(target=provider.shutdown, daemon=True).start()


def _is_proxy(meters: metrics.MeterProvider) -> bool:
    # The API exports no name for its placeholder.
    return type(meters).__name__ == "_ProxyMeterProvider"


class _Background:
    """A `force_flush` on a thread of its own, because the stock one ignores its time-out.

    https://github.com/open-telemetry/opentelemetry-python/issues/4568
    """

    def __init__(self, provider: object, timeout: float) -> None:
        self._succeeded = False
        flush: Callable[[int], bool] = getattr(provider, "force_flush", lambda _: True)
        self._thread = threading.Thread(target=self._run, args=(flush, timeout), daemon=True)
        self._thread.start()

    def _run(self, flush: Callable[[int], bool], timeout: float) -> None:
        with guard:
            self._succeeded = flush(int(timeout * 1000)) is not False

    def succeeded_by(self, deadline: float) -> bool:
        self._thread.join(max(0, deadline - time.monotonic()))
        return self._succeeded
