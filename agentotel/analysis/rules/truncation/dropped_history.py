from collections.abc import Hashable

from agentotel.analysis.history.calls import Call
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity


class DroppedHistory(Rule):
    """An earlier result was dropped from the model's history, and the agent fetched it again.

    Example (fails with the - lines, is healthy with the + lines):
      user: Which books are there?
      call: list_books() -> ["Emma"]
    - trim:
      call: list_books() -> ["Emma"]
    """

    name = "dropped-history"
    kind = Kind.CONTEXT_TRUNCATION
    remedy = "Keep results that later steps need in external memory or in the summary."
    false_alarms = "Applications that clear old results on purpose, where fetching again is cheap."

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._fetched: dict[Hashable, Call] = {}
        self._forgotten: dict[Call, Call] = {}

    def on_request(self, call: Call) -> None:
        step = call.step
        earlier = self._fetched.get((step.agent, call.signature))
        provider_has_history = step.previous_response_id or step.remote_history
        is_unseen = step.input_messages is None or step.partial
        if not earlier or not call.asked or provider_has_history or is_unseen:
            return
        # Another prompt of the same run never had the result, so it did not lose it.
        if earlier.thread is not call.thread and earlier.thread.request != call.thread.request:
            return
        shown = [message.text for message in step.input_messages or ()]
        if not any(text in shown for text in (earlier.result, earlier.shown)):
            self._forgotten[call] = earlier

    def on_result(self, call: Call) -> None:
        earlier = self._forgotten.pop(call, None)
        if call.failed or call.writes or not call.result:
            return
        self._fetched[call.step.agent, call.signature] = call
        if earlier and earlier.result == call.result:
            message = f"The result of {call.label} was dropped from the history and fetched again."
            self.report(call, Severity.WARNING, message, str(call), subject=call.topic)
