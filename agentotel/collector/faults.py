"""Our own faults are counted and logged, and never stop the forwarding."""

import logging
import traceback
from types import TracebackType

from agentotel.collector.metrics.definitions import Metrics

logger = logging.getLogger("agentotel")
_MAX_LOGGED = 100


class Faults:
    """Use as `with faults:` around work that spans must not depend on."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._logged: set[str] = set()

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        if isinstance(error, Exception):
            self.handle(error)
        return isinstance(error, Exception)

    def handle(self, error: Exception) -> None:
        self._metrics.faults.inc()
        if len(self._logged) >= _MAX_LOGGED:
            return
        # The exception's text may quote content, so only its type and place are logged.
        place = "".join(traceback.format_tb(error.__traceback__)).rstrip()
        if place not in self._logged:
            self._logged.add(place)
            logger.error("Carrying on after a fault (%s) at:\n%s", type(error).__name__, place)
