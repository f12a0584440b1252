"""Reads a tool-using predictor's fields as a conversation, whichever adapter wrote the prompt."""

from typing import Any

import dspy

from agentotel.integration import Message, Step, ToolCall, ToolSpec, as_text, read_tool

SUBMIT = "submit"
"""The tool through which `ReAct` answers."""
BOOKKEEPING = {"history", "termination_reason", "max_iters", "turn_budget", "reasoning"}
"""Fields that are neither the user's request nor the answer."""


def asks_for_calls(signature: Any) -> bool:
    return any(field.annotation is dspy.ToolCalls for field in signature.output_fields.values())


def answer_of(outputs: dict[str, Any]) -> Any:
    return next(iter(outputs.values())) if len(outputs) == 1 else outputs


def rewrite(step: Step, signature: Any, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
    """The prompt may show calls as text and results as the user's words. The fields do not."""
    messages = [message for message in step.input_messages or () if message.role == "system"]
    for value in inputs.values():
        if isinstance(value, dspy.History):
            for event in value.messages:
                messages += _request(signature, event) + _exchange(signature, event)
        elif _is_tool_list(value):
            step.tools = [spec_of(tool.as_function_tool()) for tool in value]
    step.input_messages = messages + _request(signature, inputs)
    if replies := _exchange(signature, outputs):
        step.reply = replies[0]


def spec_of(tool: Any) -> ToolSpec:
    fields = ("name", "description", "parameters")  # A provider's own tool has only a name.
    return read_tool({field: getattr(tool, field, None) for field in fields})


def _is_tool_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dspy.Tool)


def _request(signature: Any, fields: dict[str, Any]) -> list[Message]:
    given = {
        name: value
        for name, value in fields.items()
        if name in signature.input_fields and name not in BOOKKEEPING
        if not isinstance(value, dspy.History) and not _is_tool_list(value)
    }
    return [Message("user", as_text(answer_of(given)))] if given else []


def _exchange(signature: Any, fields: dict[str, Any]) -> list[Message]:
    """Returns the model's reply, followed by the results of its calls if they are known."""
    name = next(n for n, f in signature.output_fields.items() if f.annotation is dspy.ToolCalls)
    if not fields.get(name):
        return []
    asked = dspy.ToolCalls.model_validate(fields[name])
    thought = str(fields.get("next_thought") or "")
    # DSPy makes up ids after the model call, so calls and results are matched by order alone.
    calls = tuple(ToolCall.of("", call.name, call.args) for call in asked.tool_calls)
    results = asked.tool_call_results.tool_call_results if asked.tool_call_results else []
    if [call.name for call in calls] == [SUBMIT]:
        answer = as_text(answer_of(asked.tool_calls[0].args))
        reply = Message("assistant", answer, reasoning=thought)
        results = [result for result in results if result.is_error]
    elif calls:
        reply = Message("assistant", tool_calls=calls, reasoning=thought)
    else:
        return []
    return [reply, *(Message("tool", as_text(r.value), failed=r.is_error) for r in results)]
