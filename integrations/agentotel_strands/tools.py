"""Tools. Strands tells the model of any exception here, so also of a denial."""

from functools import partial
from typing import Any

from agentotel.integration import (
    Call,
    RecordedAnswer,
    ToolUse,
    admit,
    bedrock_messages,
    describe_failure,
    guard,
    record_failure,
    record_output,
    start_call,
    traced_async_generator,
)


def run(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    return traced_async_generator(
        partial(wrapped, *args, **kwargs), partial(_begin, *args, **kwargs)
    )()


def _begin(context: Any = None, /, *_: Any, **__: Any) -> Call | None:
    use = None
    with guard:
        use = _describe(context.tool, context.tool_use)
    if use is None or use.is_decorated():
        return None
    call = start_call(use.step)
    try:
        admit(call.live if call else None, use.name)
    except RecordedAnswer as answer:
        raise _Answered(use, answer) from None
    return _ToolCall(call.live) if call else None


class _Answered(RecordedAnswer):
    """A recorded answer as the event with which a tool's stream ends."""

    def __init__(self, use: ToolUse, answer: RecordedAnswer) -> None:
        from strands.types._events import ToolResultEvent

        status = "error" if answer.error else "success"
        result = {"toolUseId": use.call_id, "status": status, "content": [{"text": answer.text()}]}
        super().__init__(use.name, [ToolResultEvent(result)])


def _describe(tool: Any, request: Any) -> ToolUse | None:
    if tool is None or tool.tool_type == "structured_output":
        return None  # An unknown tool runs nothing, and structured output is the answer.
    return ToolUse(
        tool.tool_name,
        request.get("input") or {},
        tool.tool_spec.get("description"),
        tool.tool_spec["inputSchema"].get("json"),
        function=getattr(tool, "__wrapped__", None),
        call_id=request.get("toolUseId"),
    )


class _ToolCall(Call):
    def yielded(self, event: Any) -> None:
        if "tool_interrupt_event" in event:
            self.step.interruption = "paused"
        elif "tool_result" in event:
            self._read(event["tool_result"], event.exception)
        else:
            return
        self.live.end()

    def _read(self, result: Any, error: Exception | None) -> None:
        if error:
            describe_failure(error, self.step)
            return
        (message,) = bedrock_messages.read({"role": "user", "content": [{"toolResult": result}]})
        if message.failed:
            record_failure(self.step, message.text)
        else:
            record_output(self.step, message.text)
