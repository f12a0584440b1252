"""Records each call of a language model, on whichever engine DSPy runs it."""

from typing import Any

from dspy.clients.call_result import response_text
from dspy.clients.lm15_boundary import history_messages

from agentotel.integration import (
    Call,
    Message,
    Patches,
    Step,
    StepKind,
    ToolCall,
    await_call,
    enclosing,
    finish_reason,
    guard,
    read_chat_message,
    read_each_once,
    read_usage,
    run_call,
    start_call,
    trace_calls,
)
from agentotel_dspy import conversations

_EXECUTION = "dspy.clients.execution"
_read_messages = read_each_once(read_chat_message)


def apply(patches: Patches) -> None:
    trace_calls(patches, "dspy.adapters.base", "Adapter.__call__", "Adapter.acall", _begin_turn)
    patches.wrap(_EXECUTION, "execute", _execute)
    patches.wrap(_EXECUTION, "aexecute", _execute_async)


def _model_step(lm: Any) -> Step:
    provider, _, name = lm.model.partition("/")
    return Step(
        StepKind.MODEL, name or provider, operation="chat", provider=provider if name else None
    )


class _Turn(Call):
    """A model call that may ask for tools. It lasts until the adapter has parsed the reply."""

    def __init__(self, call: Call, signature: Any, inputs: dict[str, Any]) -> None:
        super().__init__(call.live)
        self._signature = signature
        self._inputs = inputs
        self._outputs: dict[str, Any] = {}

    def returned(self, result: Any) -> None:
        self._outputs = result[0]

    def ending(self, error: BaseException | None) -> BaseException | None:
        conversations.rewrite(self.step, self._signature, self._inputs, self._outputs)
        return error


def _begin_turn(
    adapter: Any, lm: Any, lm_kwargs: Any, signature: Any, demos: Any, inputs: Any
) -> Call | None:
    if not conversations.asks_for_calls(signature):
        return None
    call = start_call(lambda: _model_step(lm))
    return _Turn(call, signature, inputs) if call else None


def _execute(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    if turn := _open_turn(*args):
        return _returned(turn, wrapped(*args, **kwargs))
    return run_call(_begin_call(*args), wrapped, args, kwargs)


async def _execute_async(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    if turn := _open_turn(*args):
        return _returned(turn, await wrapped(*args, **kwargs))
    return await await_call(_begin_call(*args), wrapped, args, kwargs)


def _open_turn(_: Any, prepared: Any) -> Step | None:
    outer = enclosing()
    if outer is None or outer.ended or not outer.step.is_chat:
        return None
    with guard:
        _read_request(outer.step, prepared.request)
    return outer.step


def _returned(step: Step, result: Any) -> Any:
    with guard:
        _read_result(step, result)
    return result


def _begin_call(lm: Any, prepared: Any) -> Call | None:
    return start_call(lambda: _read_request(_model_step(lm), prepared.request), _read_result)


def _read_request(step: Step, request: Any) -> Step:
    step.input_messages = _read_messages(history_messages(request))
    step.tools = [conversations.spec_of(tool) for tool in request.tools]
    step.temperature = request.config.temperature
    step.max_tokens = request.config.max_tokens
    return step


def _read_result(step: Step, result: Any) -> None:
    response = result.responses[0]
    calls = tuple(ToolCall.of(call.id, call.name, call.input) for call in response.tool_calls)
    step.reply = Message("assistant", response_text(response) or "", calls)
    step.response_id = response.id
    step.response_model = response.model
    step.finish_reason = finish_reason(response.finish_reason)
    if result.cache_hit:
        step.cost = 0.0
    else:
        read_usage(step, result.usage, "chat")
