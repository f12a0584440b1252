"""The tools that the tool runner calls. Its model calls join one run as any tool loop's do."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any

from agentotel.integration import (
    Inside,
    LiveStep,
    Patches,
    Step,
    StepKind,
    guard,
    read_tool,
    record_input,
    start,
)
from agentotel_anthropic import blocks, native

_MODULE = "anthropic.lib.tools._beta_runner"
TOOL_ERROR = "tool_error"


def trace_tools(patches: Patches) -> None:
    """With an older runner, the tool calls are known from the messages alone."""
    try:
        module = importlib.import_module(_MODULE)
    except ModuleNotFoundError:
        return
    if hasattr(module.BaseToolRunner, "_tool_use_span"):
        patches.wrap(_MODULE, "BaseToolRunner._tool_use_span", _tool_step)
        patches.wrap(_MODULE, "start_tool_runner_span", _runner_span)


def _runner_span(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    return None if args and native.is_replaced(args[0]) else wrapped(*args, **kwargs)


@contextmanager
def _tool_step(wrapped: Any, _: object, args: Any, kwargs: Any) -> Iterator[Any]:
    """The runner calls the tool inside this, and puts the result on what it yields."""
    live, replaced = None, False
    with guard:
        client, tool, request = args
        replaced = native.is_replaced(client)
        live = _start(tool, request)
    stand_in = nullcontext(SimpleNamespace(result=None))
    try:
        with Inside(live), stand_in if replaced else wrapped(*args, **kwargs) as run:
            yield run
    except BaseException as error:
        if live:
            live.end(error)
        raise
    if live:
        with guard:
            _record(live.step, run.result or {})
        live.end()


def _start(tool: Any, request: Any) -> LiveStep | None:
    if hasattr(getattr(tool, "func", None), "__agentotel_name__"):
        return None  # Its decorator records it, and knows more about it.
    step = Step(StepKind.TOOL, request.name, call_id=request.id)
    if hasattr(tool, "input_schema"):
        step.spec = read_tool(tool.to_dict())
    record_input(step, request.input)
    return start(step)


def _record(step: Step, block: Any) -> None:
    result = blocks.read_result(block)
    if result.failed:
        step.error, step.error_text = TOOL_ERROR, result.text
    else:
        step.output = result.text
    if result.media:
        step.partial = True
