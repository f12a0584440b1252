"""The tools that the tool runner calls. Its model calls join one run as any tool loop's do."""

import importlib
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any

from agentotel import PolicyViolation
from agentotel.integration import (
    Inside,
    Json,
    LiveStep,
    Patches,
    Step,
    StepKind,
    admit,
    guard,
    is_enforced,
    read_tool,
    record_input,
    start,
    tool_error,
)
from agentotel_anthropic import blocks, native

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
    with _ToolCall(*args, **kwargs) as call:
        call.result = call.result or wrapped(*args, **kwargs)
    return call.result


async def _run_async(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    with _ToolCall(*args, **kwargs) as call:
        call.result = call.result or await wrapped(*args, **kwargs)
    return call.result


def _call(wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    """An older runner calls its tools inside the handler that turns exceptions into results."""
    with _ToolCall(tool, _request(tool, *args, **kwargs)) as call:
        call.result = call.result or {"content": wrapped(*args, **kwargs)}
    return call.result["content"]


async def _call_async(wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    with _ToolCall(tool, _request(tool, *args, **kwargs)) as call:
        call.result = call.result or {"content": await wrapped(*args, **kwargs)}
    return call.result["content"]


def _request(tool: Any, input: object) -> SimpleNamespace:
    return SimpleNamespace(name=tool.name, id=None, input=input)


class _ToolCall:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # A member of a toolset comes without its tool.
        *self._tools, self._request = *args, *kwargs.values()
        self._live: LiveStep | None = None
        self.result: Json | None = None
        """On entry, set only if a policy denies the call."""

    def __enter__(self) -> "_ToolCall":
        name = self._request.name
        function = getattr(self._tools[0], "func", None) if self._tools else None
        declared = getattr(function, "__agentotel_name__", None)
        # A decorator records its own step, but a policy may know the tool by the model's name.
        if declared is None or (declared != name and is_enforced(name)):
            with guard:
                self._live = start(self._step())
            try:
                admit(self._live, name)
            except PolicyViolation as violation:
                self._live, self.result = None, self._refusal(tool_error(violation))
        self._inside = Inside(self._live)
        self._inside.__enter__()
        return self

    def __exit__(self, kind: Any, error: BaseException | None, _: object) -> None:
        self._inside.__exit__(kind)
        if self._live:
            with guard:
                _record(self._live.step, self.result or {})
            self._live.end(error)

    def _step(self) -> Step:
        step = Step(StepKind.TOOL, self._request.name, call_id=self._request.id)
        if self._tools and hasattr(self._tools[0], "input_schema"):
            step.spec = read_tool(self._tools[0].to_dict())
        record_input(step, self._request.input)
        return step

    def _refusal(self, text: str) -> Json:
        result = {"type": "tool_result", "tool_use_id": self._request.id, "content": text}
        if toolset := getattr(self._request, "toolset_name", None):
            result["toolset_name"] = toolset
        return result | {"is_error": True}


def _record(step: Step, block: Json) -> None:
    result = blocks.read_result(block)
    if result.failed:
        step.error, step.error_text = TOOL_ERROR, result.text
    elif block:
        step.output = result.text
    if result.media:
        step.partial = True
