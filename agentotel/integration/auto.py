"""What `opentelemetry-instrument` loads. It needs nothing from that package."""

from agentotel.sdk.api.lifecycle import init
from agentotel.sdk.patching import uninstrument


class Instrumentor:
    def instrument(self, **_: object) -> None:
        init()

    def uninstrument(self, **_: object) -> None:
        uninstrument()
