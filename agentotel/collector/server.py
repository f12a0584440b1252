"""Puts the processor together, and takes it apart so that nothing accepted is lost."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    closing,
    nullcontext,
    suppress,
)
from queue import Full, Queue
from threading import Thread

from agentotel.collector.detector import Detector, Show
from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.metrics.otlp import MetricsSender
from agentotel.collector.otlp.next_hop import GrpcHop, HttpHop
from agentotel.collector.otlp.receivers import listen_grpc, listen_http
from agentotel.collector.otlp.request import LOGS, TRACES, Destination
from agentotel.collector.output.outbox import Outbox
from agentotel.collector.output.recording import Recording
from agentotel.collector.pipeline import RequestPipeline
from agentotel.collector.settings import Address, Settings, SetupError
from agentotel.collector.stripping.stripper import Stripped
from agentotel.model.faults import Guard
from agentotel.model.finding import Finding

logger = logging.getLogger("agentotel")


DRAIN_SECONDS = 5.0
_MAX_UNPRINTED = 10_000
_PRINT_SECONDS = 2.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_GC_THRESHOLDS = (50_000, 2, 2)


async def serve(settings: Settings, show: Show | None) -> None:
    """Runs until SIGTERM or Ctrl-C. A second one ends the process at once."""
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()

    def on_signal(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    for number in _STOP_SIGNALS:
        signal.signal(number, on_signal)
    with closing(Printer(show)) if show else nullcontext() as printer:
        async with running(settings, printer):
            tune_collection()
            await stop.wait()


def tune_collection() -> None:
    """Spares the garbage collector most of its passes, since runs and requests leave few cycles."""
    gc.freeze()  # Or each full collection would walk every imported module.
    gc.set_threshold(*_GC_THRESHOLDS)


@asynccontextmanager
async def running(
    settings: Settings, show: Show | None = None
) -> AsyncIterator[dict[str, Address]]:
    """Gives the bound addresses. Leaving finishes requests, closes runs and sends the rest."""
    async with AsyncExitStack() as stack:
        metrics = Metrics()
        guard = Guard(metrics.faults.inc)
        destinations = _destinations(settings, metrics, stack)
        outboxes = [Outbox(destination, TRACES, metrics, guard) for destination in destinations]
        if settings.forward:
            outboxes.append(Outbox(destinations[0], LOGS, metrics, guard))
        senders: list[Outbox | MetricsSender] = [*outboxes]
        if settings.forward and settings.metrics_seconds:
            senders.append(MetricsSender(destinations[0], metrics, guard, settings.metrics_seconds))
        stack.push_async_callback(_drain, senders)
        detector = Detector(settings, outboxes, show, metrics, guard)
        stack.push_async_callback(detector.close)
        pipeline = RequestPipeline(destinations, detector, metrics, guard)

        http = listen_http(settings, pipeline, metrics, DRAIN_SECONDS)
        bound = {"http": await _bind(stack, http, settings.http, "--http")}
        if settings.grpc:
            grpc = listen_grpc(settings.grpc, settings, pipeline, DRAIN_SECONDS)
            bound["grpc"] = await _bind(stack, grpc, settings.grpc, "--grpc")
        secure = "s" if settings.tls_cert else ""
        urls = [f"{scheme}{secure}://{address}" for scheme, address in bound.items()]
        logger.info("Listening for OTLP on %s", " and ".join(urls))
        if settings.grpc:
            # The gRPC library refuses other kinds before we see the request, so we say it now.
            logger.info("gRPC takes gzip or deflate; send zstd or snappy over HTTP")
        if destinations:
            logger.info("Sending spans to %s", " and ".join(d.name for d in destinations))
        yield bound


def _destinations(settings: Settings, metrics: Metrics, stack: AsyncExitStack) -> list[Destination]:
    """The next hop is first, so that what it turns away is not recorded on every retry."""
    destinations: list[Destination] = []
    if settings.forward:
        transport = GrpcHop if settings.forward.lower().startswith("grpc") else HttpHop
        hop = transport(settings.forward, settings, metrics)
        stack.push_async_callback(hop.close)
        destinations.append(hop)
    if settings.out:
        destinations.append(stack.enter_context(closing(Recording(settings.out))))
    if settings.strip_content:
        return [Stripped(destination, settings.keep_attributes) for destination in destinations]
    return destinations


async def _drain(senders: list[Outbox | MetricsSender]) -> None:
    await asyncio.gather(*(sender.close(DRAIN_SECONDS) for sender in senders))


async def _bind(
    stack: AsyncExitStack,
    listener: AbstractAsyncContextManager[Address],
    address: Address,
    option: str,
) -> Address:
    try:
        return await stack.enter_async_context(listener)
    except OSError as error:
        # asyncio buries the system's own words in a longer text.
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise SetupError(
            f"cannot listen on {address}: {cause}. Give another address with {option} HOST:PORT"
        ) from None


class Printer:
    """Shows findings from a thread, so that a reader who has stopped holds up no spans."""

    def __init__(self, show: Show) -> None:
        self._show = show
        self._waiting: Queue[Finding | None] = Queue(_MAX_UNPRINTED)
        self._taken = self._shown = 0
        self._thread = Thread(target=self._show_all, name="agentotel-printer", daemon=True)
        self._thread.start()

    def __call__(self, finding: Finding) -> None:
        self._taken += 1
        with suppress(Full):
            self._waiting.put_nowait(finding)

    def close(self) -> None:
        """Waits for as long as the reader keeps reading."""
        before = -1
        while before < self._shown and self._thread.is_alive():
            before = self._shown
            with suppress(Full):
                self._waiting.put_nowait(None)
            self._thread.join(_PRINT_SECONDS)
        if unshown := self._taken - self._shown:
            logger.warning("%d findings were not printed: the output was not being read", unshown)

    def _show_all(self) -> None:
        while (finding := self._waiting.get()) is not None:
            try:
                self._show(finding)
            except Exception:
                logger.exception("A finding could not be printed")
            self._shown += 1
