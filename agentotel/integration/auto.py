"""What `opentelemetry-instrument` loads. It needs nothing from that package."""

from agentotel.sdk.integrations import uninstrument
from agentotel.sdk.lifecycle import init


class Instrumentor:
    def instrument(self, **_: object) -> None:
        init()

    def uninstrument(self, **_: object) -> None:
        uninstrument()
