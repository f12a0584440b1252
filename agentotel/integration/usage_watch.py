"""Reads the provider's own token counts for a model call that a framework is recording.

A framework's copy of the counts loses fields, and adds up the running totals of a stream.
"""

from agentotel.integration.endpoints import Endpoint
from agentotel.integration.exchange import Exchange
from agentotel.model import token_counts
from agentotel.model.step import Step
from agentotel.sdk.tracing.step import LiveStep


class UsageWatch(Exchange):
    """It follows one request, and leaves the reply and the step's end to the framework."""

    def __init__(
        self, live: LiveStep, request: Step, endpoint: Endpoint, client: object, streamed: bool
    ) -> None:
        super().__init__(live, endpoint, client, streamed)
        self.step = request
        self._done = False

    def leave(self) -> None:
        self.end()

    def end(self, error: BaseException | None = None) -> None:
        if self._done or self.live.ended:
            return
        self._done = True
        self.has_replied()
        self._chunks, self._assembler, self.whole_body = [], None, None
        if self.step.input_tokens is not None:
            self.step.reply = None
            call = self.live.step
            token_counts.add_up(call, [*(call.billed_apart or ()), self.step])
