"""Where spans and metrics go: the application's providers, or else our own."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from opentelemetry import metrics, trace

from agentotel.model.attributes import SCOPE
from agentotel.model.faults import guard, logger
from agentotel.sdk.export import exits
from agentotel.sdk.export.delivery import CountingExporter, Flusher, all_succeed
from agentotel.sdk.export.metrics import Instruments
from agentotel.sdk.export.own_providers import OwnProviders
from agentotel.sdk.settings import Settings
from agentotel.version import __version__

if TYPE_CHECKING:
    from agentotel.runs.failure_folder import FailureFolder

_RUN_END_SECONDS = 2.0
_OS_EXIT_SECONDS = 1.5
# After an endpoint has kept a worker waiting in vain, the worker does not wait for this long.
_REST_SECONDS = 30.0
# A process outside a pool may be a server. In all, it waits this long plus this share of its life.
_FREE_WAIT_SECONDS = 0.5
_WAIT_SHARE = 0.01
# Looking for a meter provider is slow, so after start-up a burst of runs shares one look.
_EARLY_LOOKS = 100
_LOOK_SECONDS = 0.05
_PLACEHOLDER = trace.ProxyTracerProvider()


class Providers:
    """Chooses the providers. Ours are never global, so the application can still set its own."""

    def __init__(self, settings: Settings, on_join: Callable[[trace.TracerProvider], None]) -> None:
        self._on_join = on_join
        # Earlier providers stay, since runs that are under way still write to them.
        self._all_own: list[OwnProviders] = []
        self._their_flushers: tuple[Flusher, ...] = ()
        self._lost_at_last_flush = 0
        self._gave_up = False
        self._has_unsent_runs = False
        self._resting_until = 0.0
        self._began = time.monotonic()
        self._waited = 0.0
        self._looks = 0
        self._next_look = 0.0
        self._restore_exits: Callable[[], None] | None = None
        self._restore_results: Callable[[], None] | None = None
        self.failures: FailureFolder | None = None
        """Where failed runs are kept."""
        self._all_failures: dict[str, FailureFolder] = {}
        self.choose(settings)

    def keep_failures_in(self, path: str | None) -> None:
        if path and path not in self._all_failures:
            from agentotel.runs.failure_folder import FailureFolder

            self._all_failures[path] = FailureFolder(path)
        self.failures = self._all_failures.get(path or "")

    def _wait_for_failures(self, deadline: float) -> bool:
        folders = list(self._all_failures.values())
        return all(folder.wait(deadline - time.monotonic()) for folder in folders)

    def choose(self, settings: Settings) -> None:
        self._settings = settings
        own = None
        provider = self._their_tracers()
        if provider is None:
            own = OwnProviders(settings.service_name, settings.export)
            self._all_own.append(own)
            provider = own.tracers
        else:
            self._on_join(provider)
        self._own, self._tracer = own, provider.get_tracer(SCOPE, __version__)
        self._own_meters = own is not None and self._their_meters() is None
        vars(self).pop("instruments", None)

    @cached_property
    def instruments(self) -> Instruments | None:
        """Made when first needed, which spares `init()` the metrics SDK. A child makes its own."""
        provider: metrics.MeterProvider | None
        if self._own and self._own_meters:
            provider = self._own.meters()
        else:
            provider = self._their_meters() or metrics.get_meter_provider()
        return Instruments(provider.get_meter(SCOPE, __version__)) if provider else None

    def _their_tracers(self) -> trace.TracerProvider | None:
        provider = self._settings.tracer_provider or trace.get_tracer_provider()
        return None if isinstance(provider, trace.ProxyTracerProvider) else provider

    def _their_meters(self) -> metrics.MeterProvider | None:
        provider = self._settings.meter_provider or metrics.get_meter_provider()
        # The API exports no name for its placeholder, which is its only provider but the no-op one.
        from_api = type(provider).__module__.startswith("opentelemetry.metrics.")
        if from_api and not isinstance(provider, metrics.NoOpMeterProvider):
            return None
        return provider

    def tracer(self) -> trace.Tracer:
        """Asked once for each run, so that a run's spans all go to one place."""
        if self._own is None:
            return self._tracer
        # The placeholder knows of a new provider, and spares us a look at the environment.
        if type(_PLACEHOLDER.get_tracer(SCOPE)) is not trace.ProxyTracer:
            if self._their_tracers():
                self.choose(self._settings)
        elif self._own_meters and time.monotonic() >= self._next_look:
            self._look_for_their_meters()
        return self._tracer

    def _look_for_their_meters(self) -> None:
        self._looks += 1
        if self._looks > _EARLY_LOOKS:
            self._next_look = time.monotonic() + _LOOK_SECONDS
        if self._their_meters():
            self._own_meters = False
            vars(self).pop("instruments", None)

    def run_ended(self, serverless: bool) -> None:
        """See to it that a finished run is exported, however this process ends."""
        self._has_unsent_runs = True
        if self._restore_exits is None:
            self._restore_exits = exits.before_sudden_exit(self._drain_finished_runs)
        if serverless:
            self._send(_RUN_END_SECONDS, theirs=True)
        elif exits.is_pool_worker():
            if self._restore_results is None:
                self._restore_results = exits.before_results(self._send_before_result)
        elif exits.may_be_terminated() and exits.may_wait():
            allowance = _FREE_WAIT_SECONDS + _WAIT_SHARE * (time.monotonic() - self._began)
            if self._waited < allowance:
                self._send_from_worker(_FREE_WAIT_SECONDS)

    def _send_before_result(self) -> None:
        with guard:
            if self._has_unsent_runs and exits.is_pool_worker() and exits.may_wait():
                self._send_from_worker(_RUN_END_SECONDS)

    def _send_from_worker(self, timeout: float) -> None:
        started = time.monotonic()
        if started < self._resting_until:
            return
        self._has_unsent_runs = False
        self._send(timeout, theirs=True)
        waited = time.monotonic() - started
        self._waited += waited
        if waited >= timeout:
            self._has_unsent_runs = True
            self._resting_until = time.monotonic() + _REST_SECONDS
            logger.warning(
                "the endpoint is slow or down, so this worker's runs are lost if it is terminated;"
                " run `agentotel doctor`"
            )

    def _drain_finished_runs(self) -> None:
        if self._has_unsent_runs:
            self.drain(_OS_EXIT_SECONDS, theirs=True)

    def flush(self, timeout: float) -> bool:
        """Whether every span since the last flush was delivered in time."""
        finished = self._send(timeout, theirs=True)
        lost = sum(counts.lost for counts in self._counts())
        lost_before, self._lost_at_last_flush = self._lost_at_last_flush, lost
        return finished and lost == lost_before

    def _send(self, timeout: float, theirs: bool) -> bool:
        """Whether the queued spans were dealt with in time, be they delivered or lost."""
        deadline = time.monotonic() + timeout
        pairs = [(own.span_flusher, own.metric_flusher) for own in self._all_own]
        if theirs and (self._their_tracers() or self._their_meters()):
            self._their_flushers = self._their_flushers or (
                Flusher(lambda: _force_flush(self._their_tracers())),
                Flusher(lambda: _force_flush(self._their_meters())),
            )
            pairs.append((self._their_flushers[0], self._their_flushers[1]))
        metric_requests = [flusher.request() for _, flusher in pairs]
        finished = all_succeed([flusher.request() for flusher, _ in pairs], deadline)
        all_succeed(metric_requests, deadline)
        return self._wait_for_failures(deadline) and finished

    def drain(self, patience: float, theirs: bool) -> None:
        """Send what is queued now, for as long as the endpoint keeps taking it."""
        self._has_unsent_runs = False
        if self._gave_up:
            self._wait_for_failures(time.monotonic() + patience)
            return
        goal = self._delivered() + self._queued()
        while True:
            before = self._delivered()
            if self._send(patience, theirs) or not self._queued() or self._delivered() >= goal:
                return
            if self._delivered() == before:
                self._gave_up = True
                logger.warning(
                    "spans that the endpoint did not take: %d; run `agentotel doctor`",
                    self._queued(),
                )
                return

    def _counts(self) -> list[CountingExporter]:
        return [delivery.counts for own in self._all_own for delivery in own.deliveries]

    def _delivered(self) -> int:
        return sum(counts.delivered for counts in self._counts())

    def _queued(self) -> int:
        return sum(counts.queued for counts in self._counts())

    def after_fork(self) -> None:
        self._their_flushers, self._lost_at_last_flush = (), 0
        self._has_unsent_runs = False
        self._began = time.monotonic()
        self._waited = 0.0
        vars(self).pop("instruments", None)
        for own in self._all_own:
            own.after_fork()
        for folder in self._all_failures.values():
            folder.after_fork()

    def stop(self) -> None:
        if self._restore_exits:
            self._restore_exits()
        if self._restore_results:
            self._restore_results()
        for own in self._all_own:
            own.stop()
        for flusher in self._their_flushers:
            flusher.stop()


def _force_flush(provider: object) -> object:
    return getattr(provider, "force_flush", lambda: True)()
