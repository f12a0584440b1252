"""The one place where our own faults are caught, so that they never reach what we observe."""

import logging
import traceback
from collections.abc import Callable
from types import TracebackType

logger = logging.getLogger("agentotel")
_MAX_LOGGED = 100


class Guard:
    """Use as `with guard:` around our own code, and never around the application's.

    Code that runs for every step calls `handle` from `except Exception`, since a `try` is free.
    """

    def __init__(self, count_fault: Callable[[], None] | None = None) -> None:
        self.strict = False
        self._count_fault = count_fault
        self._logged: set[str] = set()

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception) or self.strict:
            return False
        self.handle(error)
        return True

    def handle(self, error: Exception) -> None:
        if self.strict:
            raise error
        if self._count_fault:
            self._count_fault()
        # The exception's text may quote content, so only its type and place are logged.
        frames = traceback.walk_tb(error.__traceback__)
        place = "".join(f"\n  {frame.f_code.co_filename}:{line}" for frame, line in frames)
        if place not in self._logged and len(self._logged) < _MAX_LOGGED:
            self._logged.add(place)
            logger.error("agentotel ignored a fault (%s) at:%s", type(error).__name__, place)


guard = Guard()
"""The SDK's guard. A collector has its own, which counts."""
