"""The outermost module is the agent, and each `dspy.Tool` that it calls is a tool."""

from typing import Any

import dspy

from agentotel.integration import (
    Call,
    Patches,
    Step,
    StepKind,
    ToolTracer,
    ToolUse,
    agent_step,
    enclosing,
    record_output,
    reraise_denial,
    start_call,
    trace_calls,
)
from agentotel_dspy.conversations import BOOKKEEPING, SUBMIT, answer_of


def apply(patches: Patches) -> None:
    trace_calls(patches, "dspy", "Module.__call__", "Module.acall", _begin_module)
    tools = ToolTracer(_describe_tool)
    patches.wrap("dspy", "Tool.__call__", tools.run)
    patches.wrap("dspy", "Tool.acall", tools.run_async)
    patches.wrap("dspy.predict.react", "format_error_for_lm", _format_error)


def _begin_module(module: Any, /, *args: Any, **kwargs: Any) -> Call | None:
    outer = enclosing()
    if isinstance(module, dspy.Predict) or (outer and outer.step.kind is StepKind.AGENT):
        return None
    inputs = [*args, *(value for name, value in kwargs.items() if name not in BOOKKEEPING)]
    request = inputs[0] if len(inputs) == 1 else inputs
    return start_call(lambda: agent_step(type(module).__name__, request), _read_prediction)


def _read_prediction(step: Step, result: Any) -> None:
    if isinstance(result, dspy.Prediction):
        result = answer_of(
            {name: value for name, value in result.items() if name not in BOOKKEEPING}
        )
    record_output(step, result)


def _describe_tool(tool: Any, /, **arguments: Any) -> ToolUse | None:
    if tool.name == SUBMIT and tool.func.__module__ == dspy.ReAct.__module__:
        return None
    return ToolUse(tool.name, arguments, tool.desc or "", function=tool.func)


def _format_error(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """`ReAct` hands every exception of a tool to the model."""
    reraise_denial(args[0])
    return wrapped(*args, **kwargs)
