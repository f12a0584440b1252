"""Tools and retrievers.

`run` and `arun` are outside a tool's own error handling, and every caller uses them.
"""

import weakref
from contextlib import suppress
from typing import Any, NamedTuple

from agentotel import PolicyViolation
from agentotel.integration import (
    Call,
    Patches,
    RecordedAnswer,
    Step,
    StepKind,
    ToolSpec,
    admit,
    await_call,
    is_enforced,
    langchain_messages,
    pick,
    read_tool,
    record_input,
    record_output,
    run_call,
    start_call,
    tool_error,
)
from agentotel_langchain.states import is_command

TOOL_ERROR = "tool_error"


class Declaration(NamedTuple):
    spec: ToolSpec
    injected: frozenset[str]
    """Arguments that the framework supplies: the graph's state, a store, the configuration."""


# By id, since tools cannot be hashed.
_declarations: dict[int, Declaration] = {}


def trace(patches: Patches, module: str) -> None:
    patches.wrap(module, "BaseTool.run", _run)
    patches.wrap(module, "BaseTool.arun", _run_async)


def trace_retrievers(patches: Patches, module: str) -> None:
    patches.wrap(module, "BaseRetriever.invoke", _retrieve)
    patches.wrap(module, "BaseRetriever.ainvoke", _retrieve_async)


def _retrieve(wrapped: Any, retriever: Any, args: Any, kwargs: Any) -> Any:
    try:
        call = _admit_retrieval(retriever, args, kwargs)
    except RecordedAnswer as answer:
        return _documents(answer)
    return run_call(call, wrapped, args, kwargs)


async def _retrieve_async(wrapped: Any, retriever: Any, args: Any, kwargs: Any) -> Any:
    try:
        call = _admit_retrieval(retriever, args, kwargs)
    except RecordedAnswer as answer:
        return _documents(answer)
    return await await_call(call, wrapped, args, kwargs)


def _admit_retrieval(retriever: Any, args: Any, kwargs: Any) -> Call | None:
    call = start_call(lambda: _retrieval_step(retriever, *args, **kwargs), record_output)
    admit(call.live if call else None)
    return call


def _documents(answer: RecordedAnswer) -> list[Any]:
    from langchain_core.documents import Document

    return [Document(**fields) for fields in answer.result()]


def _retrieval_step(retriever: Any, /, input: Any, config: Any = None, **_: Any) -> Step:
    step = Step(StepKind.RETRIEVAL, pick(str, config, "run_name") or retriever.get_name())
    record_input(step, input)
    return step


def _run(wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    call = start_call(lambda: _step(tool, *args, **kwargs), _read)
    try:
        denial = _denial(call, tool)
    except RecordedAnswer as answer:
        return _play_back(call, answer, tool, *args, **kwargs)
    return denial or run_call(call, wrapped, args, kwargs)


async def _run_async(wrapped: Any, tool: Any, args: Any, kwargs: Any) -> Any:
    call = start_call(lambda: _step(tool, *args, **kwargs), _read)
    try:
        denial = _denial(call, tool)
    except RecordedAnswer as answer:
        return _play_back(call, answer, tool, *args, **kwargs)
    return denial or await await_call(call, wrapped, args, kwargs)


def _play_back(
    call: Call | None, answer: RecordedAnswer, tool: Any, /, tool_input: Any, *_: Any, **__: Any
) -> Any:
    from langchain_core.messages import ToolMessage

    if call is None:
        raise answer
    step = call.step
    text = answer.text()
    if step.error and step.error.endswith("ValidationError"):
        # A graph reads the fields of this error, which only the tool's own schema can fill in.
        tool._parse_input(tool_input, step.call_id)
    is_handled = step.error == TOOL_ERROR
    if step.call_id is None:
        return text if is_handled else answer.result()
    if not is_handled:
        answer.result()  # It raises what the tool raised.
    status = "error" if is_handled else "success"
    return ToolMessage(text, tool_call_id=step.call_id, name=step.name, status=status)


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


def _step(tool: Any, /, tool_input: Any, *_: Any, **options: Any) -> Step | None:
    if _is_decorated(tool):
        return None
    spec, injected = declaration(tool)
    step = Step(StepKind.TOOL, tool.name, spec=spec, call_id=pick(str, options, "tool_call_id"))
    if isinstance(tool_input, dict):
        tool_input = {key: value for key, value in tool_input.items() if key not in injected}
    elif names := pick(dict, spec.parameters, "properties"):
        tool_input = {next(iter(names)): tool_input}
    record_input(step, tool_input)
    return step


def _is_decorated(tool: Any) -> bool:
    """The decorator makes the step, since only it knows the effect, prerequisites and privacy."""
    bodies = [body for name in ("func", "coroutine") if (body := getattr(tool, name, None))]
    names = {getattr(body, "__agentotel_name__", None) for body in bodies or [tool._run]}
    # A policy may know a renamed tool by the name that the model sees.
    return None not in names and (names == {tool.name} or not is_enforced(tool.name))


def _denial(call: Call | None, tool: Any) -> Any:
    """Returns what the model is told in place of a result, if a policy denies the call."""
    if call is None:
        admit(None, None if _is_decorated(tool) else tool.name)
        return None
    try:
        admit(call.live)
    except PolicyViolation as violation:
        from langchain_core.messages import ToolMessage

        text = tool_error(violation)
        if (call_id := call.step.call_id) is not None:
            return ToolMessage(text, tool_call_id=call_id, name=call.step.name, status="error")
        return text
    return None


def _read(step: Step, result: Any) -> None:
    message = _message_in(result, step.call_id)
    if message is None:
        if not is_command(result):  # That may hold the whole state, which is no result.
            record_output(step, result)
        return
    text, media = langchain_messages.read_result(message.content)
    record_output(step, text)
    if media:
        step.partial = True
    if message.status == "error":
        step.error = TOOL_ERROR
        step.error_text = step.output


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
