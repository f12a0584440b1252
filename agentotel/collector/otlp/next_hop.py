"""What forwarding over HTTP and over gRPC have in common."""

import logging
from abc import abstractmethod

from agentotel.collector.metrics.definitions import Metrics
from agentotel.collector.otlp.request import Destination, Export, Refusal
from agentotel.version import __version__

logger = logging.getLogger("agentotel")

# Clients give up after ten seconds, and should hear from us before that.
ANSWER_SECONDS = 8
MAX_REPLY_BYTES = 4 * 2**20
USER_AGENT = f"agentotel/{__version__}"


class NextHop(Destination):
    def __init__(self, name: str, metrics: Metrics) -> None:
        self.name = name
        self._metrics = metrics
        self._failing: set[str] = set()

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _transmit(self, export: Export) -> bytes | None:
        """None when the next hop has no place for the signal, as Jaeger has none for metrics."""

    async def send(self, export: Export) -> bytes:
        try:
            with self._metrics.forward_duration.labels(export.signal).time():
                reply = await self._transmit(export)
        except Refusal as refusal:
            self._warn_once(export.signal, f"Cannot forward {export.signal}: {refusal}")
            raise
        if reply is None:
            self._metrics.discarded.labels(export.signal).inc()
            self._warn_once(export.signal, f"{self.name} takes no {export.signal}; discarding them")
        elif export.signal in self._failing:
            self._failing.remove(export.signal)
            logger.info("Forwarding %s again", export.signal)
        return reply or b""

    def _warn_once(self, signal: str, message: str) -> None:
        if signal not in self._failing:
            self._failing.add(signal)
            logger.warning("%s", message)
