"""Puts the processor together, and takes it apart so that nothing accepted is lost."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager

from agentotel.collector import grpc_receiver, http_receiver
from agentotel.collector.detector import Detector, Show
from agentotel.collector.export import Destination
from agentotel.collector.faults import Faults
from agentotel.collector.metrics import Metrics
from agentotel.collector.next_hop import HttpHop
from agentotel.collector.outbox import Outbox
from agentotel.collector.pipeline import Pipeline
from agentotel.collector.recording import Recording
from agentotel.collector.settings import Address, Settings, SetupError

logger = logging.getLogger("agentotel")

DRAIN_SECONDS = 5.0
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


async def serve(settings: Settings, show: Show | None) -> None:
    """Runs until SIGTERM or Ctrl-C. A second one ends the process at once."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(*_: object) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(stop.set)

    for number in _STOP_SIGNALS:
        signal.signal(number, on_signal)
    async with running(settings, show):
        await stop.wait()


@asynccontextmanager
async def running(
    settings: Settings, show: Show | None = None
) -> AsyncIterator[dict[str, Address]]:
    """Gives the bound addresses. Leaving finishes requests, closes runs and sends the rest."""
    async with AsyncExitStack() as stack:
        metrics = Metrics()
        faults = Faults(metrics)
        destinations = _destinations(settings, metrics, stack)
        outboxes = [Outbox(destination, metrics, faults) for destination in destinations]
        for outbox in outboxes:
            stack.push_async_callback(outbox.close, DRAIN_SECONDS)
        detector = Detector(settings, outboxes, show, metrics, faults)
        stack.callback(detector.close)
        pipeline = Pipeline(destinations, detector, metrics)

        http = http_receiver.listen(settings.http, pipeline, metrics, DRAIN_SECONDS)
        bound = {"http": await _bind(stack, http, settings.http, "--http")}
        if settings.grpc:
            grpc = grpc_receiver.listen(settings.grpc, pipeline, DRAIN_SECONDS)
            bound["grpc"] = await _bind(stack, grpc, settings.grpc, "--grpc")
        logger.info("Listening for OTLP on %s", " and ".join(f"{k}://{bound[k]}" for k in bound))
        if destinations:
            logger.info("Sending spans to %s", " and ".join(d.name for d in destinations))
        yield bound


def _destinations(settings: Settings, metrics: Metrics, stack: AsyncExitStack) -> list[Destination]:
    """The next hop is first, so that what it turns away is not recorded on every retry."""
    destinations: list[Destination] = []
    if settings.forward:
        destinations.append(hop := HttpHop(settings.forward, metrics))
        stack.push_async_callback(hop.close)
    if settings.out:
        destinations.append(recording := Recording(settings.out))
        stack.callback(recording.close)
    return destinations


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
