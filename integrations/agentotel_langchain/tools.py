"""Tools. `run` and `arun` are outside a tool's own error handling, and every caller uses them."""

import weakref
from contextlib import suppress
from typing import Any, NamedTuple

from agentotel import PolicyViolation
from agentotel.integration import (
    Patches,
    Step,
    StepKind,
    ToolSpec,
    admit,
    is_enforced,
    pick,
    read_tool,
    record_input,
    record_output,
    start,
    tool_error,
)
from agentotel_langchain.calls import Call, trace_calls
from agentotel_langchain.messages import read_result
from agentotel_langchain.states import is_command

TOOL_ERROR = "tool_error"


class Declaration(NamedTuple):
    spec: ToolSpec
    injected: frozenset[str]
    """Arguments that the framework supplies: the graph's state, a store, the configuration."""


# By id, since tools cannot be hashed.
_declarations: dict[int, Declaration] = {}


def trace(patches: Patches, module: str) -> None:
    trace_calls(patches, module, "BaseTool.run", "BaseTool.arun", _begin, _name)


def _name(tool: Any) -> str | None:
    return None if _is_decorated(tool) else tool.name


def declaration(tool: Any) -> Declaration:
    known = _declarations.get(id(tool))
    if known is None:
        weakref.finalize(tool, _declarations.pop, id(tool), None).atexit = False
    if known is None or known.spec.name != tool.name:
        known = _declarations[id(tool)] = _declare(tool)
    return known


def _declare(tool: Any) -> Declaration:
    from langchain_core.utils.function_calling import convert_to_openai_function

    # The MCP adapters keep a server's hints in the metadata.
    definition = {"name": tool.name, "description": tool.description, "annotations": tool.metadata}
    injected = {"run_manager", "callbacks", *getattr(tool, "_injected_args_keys", ())}
    with suppress(Exception):  # JSON cannot describe every argument of a tool that code calls.
        fields = set(getattr(tool.args_schema, "model_fields", ()))
        injected |= fields - set(getattr(tool.tool_call_schema, "model_fields", fields))
        definition["parameters"] = convert_to_openai_function(tool)["parameters"]
    return Declaration(read_tool(definition), frozenset(injected))


def _begin(tool: Any, /, tool_input: Any, *_: Any, **options: Any) -> Call | None:
    if _is_decorated(tool):
        return None
    spec, injected = declaration(tool)
    step = Step(StepKind.TOOL, tool.name, spec=spec, call_id=pick(str, options, "tool_call_id"))
    if isinstance(tool_input, dict):
        tool_input = {key: value for key, value in tool_input.items() if key not in injected}
    elif names := pick(dict, spec.parameters, "properties"):
        tool_input = {next(iter(names)): tool_input}
    record_input(step, tool_input)
    live = start(step)
    return _Execution(live) if live else None


def _is_decorated(tool: Any) -> bool:
    """The decorator makes the step, since only it knows the effect, prerequisites and privacy."""
    bodies = [body for name in ("func", "coroutine") if (body := getattr(tool, name, None))]
    names = {getattr(body, "__agentotel_name__", None) for body in bodies or [tool._run]}
    # A policy may know a renamed tool by the name that the model sees.
    return None not in names and (names == {tool.name} or not is_enforced(tool.name))


class _Execution(Call):
    def stand_in(self) -> Any:
        try:
            admit(self.live)
        except PolicyViolation as violation:
            from langchain_core.messages import ToolMessage

            text, step = tool_error(violation), self.step
            if step.call_id is None:
                return text
            return ToolMessage(text, tool_call_id=step.call_id, name=step.name, status="error")
        return None

    def returned(self, result: Any) -> None:
        step = self.step
        message = _message_in(result, step.call_id)
        if message is None:
            if not is_command(result):  # That may hold the whole state, which is no result.
                record_output(step, result)
            return
        text, media = read_result(message.content)
        record_output(step, text)
        if media:
            step.partial = True
        if message.status == "error":
            step.error, step.error_text = TOOL_ERROR, step.output


def _message_in(result: Any, call_id: str | None) -> Any:
    """What the model will be shown. A `Command` carries it in its update of the state."""
    from langchain_core.messages import ToolMessage

    if issubclass(type(result), ToolMessage):
        return result
    if is_command(result):
        for message in reversed(pick(list, getattr(result, "update", None), "messages") or []):
            if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
                return message
    return None
