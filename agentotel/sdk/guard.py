"""The one place where our own faults are caught, so that they never reach the application."""

import logging
import traceback
from types import TracebackType

logger = logging.getLogger("agentotel")


class Guard:
    """Use as `with guard:` around our own code, and never around the application's."""

    def __init__(self) -> None:
        self.strict = False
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
        # The exception's text may quote content, so only its type and place are logged.
        frames = traceback.walk_tb(error.__traceback__)
        place = "".join(f"\n  {frame.f_code.co_filename}:{line}" for frame, line in frames)
        if place not in self._logged and len(self._logged) < 100:
            self._logged.add(place)
            logger.error("agentotel ignored a fault (%s) at:%s", type(error).__name__, place)


guard = Guard()
