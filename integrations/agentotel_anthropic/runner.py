"""The tools that the tool runner calls. Its model calls join one run as any tool loop's do."""

import importlib
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

from agentotel import PolicyViolation
from agentotel.integration import (
    Call,
    Json,
    Patches,
    RecordedAnswer,
    Step,
    StepKind,
    admit,
    anthropic_messages,
    await_call,
    is_enforced,
    read_tool,
    record_input,
    run_call,
    start_call,
    tool_error,
)
from agentotel_anthropic import native

_MODULE = "anthropic.lib.tools._beta_runner"
_FUNCTIONS = "anthropic.lib.tools._beta_functions"
TOOL_ERROR = "tool_error"


def trace_tools(patches: Patches) -> None:
    try:
        module = importlib.import_module(_MODULE)
    except ModuleNotFoundError:
        return
    for method in ("_run_tool", "_run_toolset_member"):
        if hasattr(module.BaseSyncToolRunner, method):
            patches.wrap(_MODULE, f"BaseSyncToolRunner.{method}", _run)
            patches.wrap(_MODULE, f"BaseAsyncToolRunner.{method}", _run_async)
    if not hasattr(module.BaseSyncToolRunner, "_run_tool"):
        patches.wrap(_FUNCTIONS, "BetaFunctionTool.call", _call)
        patches.wrap(_FUNCTIONS, "BetaAsyncFunctionTool.call", _call_async)
    if hasattr(module.BaseToolRunner, "_tool_use_span"):
        patches.wrap(_MODULE, "BaseToolRunner._tool_use_span", _tool_span)
        patches.wrap(_MODULE, "start_tool_runner_span", _runner_span)


def _runner_span(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    return None if args and native.is_replaced(args[0]) else wrapped(*args, **kwargs)


def _tool_span(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    replaced = args and native.is_replaced(args[0])
    return nullcontext(SimpleNamespace()) if replaced else wrapped(*args, **kwargs)


def _run(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    call, refusal = _begin(_record, *args, *kwargs.values())
    return refusal or run_call(call, wrapped, args, kwargs)


async def _run_async(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    call, refusal = _begin(_record, *args, *kwargs.values())
    return refusal or await await_call(call, wrapped, args, kwargs)


def _call(wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    """An older runner calls its tools inside the handler that turns exceptions into results."""
    call, refusal = _begin(_record_content, tool, _request(tool, *args, **kwargs))
    return refusal["content"] if refusal else run_call(call, wrapped, args, kwargs)


async def _call_async(wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    call, refusal = _begin(_record_content, tool, _request(tool, *args, **kwargs))
    return refusal["content"] if refusal else await await_call(call, wrapped, args, kwargs)


def _request(tool: Any, input: object) -> SimpleNamespace:
    return SimpleNamespace(name=tool.name, id=None, input=input)


def _begin(read: Any, *arguments: Any) -> tuple[Call | None, Json]:
    """Returns the call, and the result that takes its place if a policy denies it."""
    *tools, request = arguments
    tool = next(iter(tools), None)  # A member of a toolset comes without its tool.
    declared = getattr(getattr(tool, "func", None), "__agentotel_name__", None)
    # A decorator records its own step, but a policy may know the tool by the model's name.
    if declared is not None and (declared == request.name or not is_enforced(request.name)):
        return None, {}
    call = start_call(lambda: _step(tool, request), read)
    try:
        admit(call.live if call else None, request.name)
    except PolicyViolation as violation:
        return None, _result(request, tool_error(violation), is_error=True)
    except RecordedAnswer as answer:
        return None, _result(request, answer.text(), is_error=answer.error is not None)
    return call, {}


def _result(request: Any, text: str, is_error: bool) -> Json:
    result = {"type": "tool_result", "tool_use_id": request.id, "content": text}
    if toolset := getattr(request, "toolset_name", None):
        result["toolset_name"] = toolset
    return result | {"is_error": is_error}


def _step(tool: Any, request: Any) -> Step:
    step = Step(StepKind.TOOL, request.name, call_id=request.id)
    if hasattr(tool, "input_schema"):
        step.spec = read_tool(tool.to_dict())
    record_input(step, request.input)
    return step


def _record_content(step: Step, content: Any) -> None:
    _record(step, {"content": content})


def _record(step: Step, block: Json) -> None:
    result = anthropic_messages.read_result(block)
    if result.failed:
        step.error, step.error_text = TOOL_ERROR, result.text
    else:
        step.output = result.text
    if result.media:
        step.partial = True
