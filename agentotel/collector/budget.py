"""Back-pressure: a cap on the memory of all requests being read, decoded or forwarded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentotel.collector.otlp.request import Refusal

MAX_BYTES_IN_FLIGHT = 256 * 2**20
READ_SECONDS = 30.0
"""How long a client may take over sending one request."""

Charge = Callable[[int], None]


class Budget:
    def __init__(self) -> None:
        self.used = 0

    @contextmanager
    def share(self) -> Iterator[Charge]:
        """Gives a function that charges bytes to one request, or raises a retryable refusal."""
        held = 0

        def charge(size: int) -> None:
            nonlocal held
            # A request that is alone always fits, or its retries would never end.
            if self.used > held and self.used + size > MAX_BYTES_IN_FLIGHT:
                raise Refusal.for_now("too much data is in flight")
            held += size
            self.used += size

        try:
            yield charge
        finally:
            self.used -= held
