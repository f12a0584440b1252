"""Serves a module's tools to `replay`: `python -P -m agentotel.replay_tools.host MODULE[:NAME]`.

It writes one line of JSON with the tools, then one for each call that it reads. In a process of
its own, a tool can print, hang or crash without harm to the report.
"""

import asyncio
import importlib
import inspect
import json
import os
import re
import sys
import traceback
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agentotel.model.messages import ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.sdk.content.capture import Yields, record_output
from agentotel.sdk.tracing.signatures import Signature

_SPEC = "__agentotel_spec__"
_CALL_ID = "replay"


class Hosted(NamedTuple):
    spec: ToolSpec
    call: Callable[[dict[str, Any]], Any]
    declared: bool = True


class Failed(Exception):
    """A framework has turned a tool's error into a result."""


def _import(place: str) -> Any:
    sys.path.insert(0, os.getcwd())
    if not place.endswith(".py"):
        return importlib.import_module(place)
    path = Path(place).resolve(strict=True)
    folder = path.parent
    while (folder / "__init__.py").exists():  # So that its relative imports work.
        folder = folder.parent
    dotted = ".".join(path.relative_to(folder).with_suffix("").parts)
    sys.path[:0] = [str(folder)]
    module = importlib.import_module(dotted.removesuffix(".__init__"))
    if Path(module.__file__ or "").resolve() != path:
        raise ImportError(f"another module is already named {module.__name__}; rename the file")
    return module


def find(source: str) -> dict[str, Hosted]:
    named = re.fullmatch(r"(.+):(\w+)", source)
    holder = getattr(_import(named[1]), named[2]) if named else _import(source)
    tools: dict[str, Hosted] = {}
    for name, member in _members(holder):
        if tool := _host(name, member, keyed=isinstance(holder, Mapping)):
            rival = tools.get(tool.spec.name)
            # Of two with one name, a write is never passed over for a read.
            tools[tool.spec.name] = max(
                rival or tool, tool, key=lambda t: (t.spec.effect == "write", t.declared)
            )
    return tools


def _members(holder: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(holder, Mapping):
        yield from ((str(name), member) for name, member in holder.items())
    elif isinstance(holder, list | tuple | set):
        yield from ((getattr(member, "__name__", ""), member) for member in holder)
    elif inspect.ismodule(holder):
        yield from list(vars(holder).items())
    else:  # An object's properties are left alone, since reading one runs code.
        for name, member in inspect.getmembers_static(holder):
            is_method = inspect.isfunction(member) or isinstance(member, staticmethod | classmethod)
            yield name, getattr(holder, name) if is_method else member


def _host(name: str, member: Any, keyed: bool) -> Hosted | None:
    classes = {(c.__module__.partition(".")[0], c.__name__) for c in type(member).__mro__}
    if ("langchain_core", "BaseTool") in classes:
        bodies = (getattr(member, body, None) for body in ("func", "coroutine"))
        return _decorated_inside(member.name, *bodies) or _host_langchain(member)
    if ("agents", "FunctionTool") in classes:
        inner = _decorated_inside(member.name, getattr(member, "__wrapped__", None))
        spec = ToolSpec(member.name, member.description, member.params_json_schema)
        return inner or Hosted(spec, partial(_call_function_tool, member))
    if type(member) is partial or inspect.isfunction(member) or inspect.ismethod(member):
        return _host_function(name, member, keyed)
    # Such as a function under `functools.cache`.
    wraps = inspect.getattr_static(member, "__wrapped__", None) and callable(member)
    return _host_function(name, member, keyed) if wraps else None


def _decorated_inside(name: str, *bodies: Any) -> Hosted | None:
    """The decorator made the recording, and only it knows the effect."""
    inner = next((body for body in bodies if getattr(body, _SPEC, None)), None)
    return inner and _host_function(name, inner, keyed=True)


def _host_function(name: str, function: Any, keyed: bool) -> Hosted | None:
    declared = getattr(function, _SPEC, None)
    if not declared and (hasattr(function, _SPEC) or name.startswith("_")):
        return None  # An agent, a check or a helper.
    body = function
    if declared:
        name = name if keyed else function.__agentotel_name__
        body = function if inspect.ismethod(function) else function.__wrapped__
    described = (declared and declared.description) or inspect.getdoc(function) or ""
    spec = replace(
        declared or ToolSpec(""),
        name=name,
        description=described,
        parameters=Signature(body).schema,
    )
    return Hosted(spec, partial(_call_function, function), declared is not None)


def _call_function(function: Any, arguments: dict[str, Any]) -> Any:
    """A recording holds a date or a model as plain data, which the annotations turn back."""
    hints: dict[str, Any] = {}
    with suppress(Exception):
        hints = typing.get_type_hints(function)
    for name in arguments.keys() & hints.keys():
        if hints[name] not in (str, int, float, bool, dict, list):
            import pydantic

            with suppress(Exception):
                arguments[name] = pydantic.TypeAdapter(hints[name]).validate_python(arguments[name])
    parameters = inspect.signature(function).parameters.values()
    leading = [p.name for p in parameters if p.kind is p.POSITIONAL_ONLY and p.name in arguments]
    return function(*[arguments.pop(name) for name in leading], **arguments)


def _host_langchain(tool: Any) -> Hosted:
    from agentotel.formats.messages.langchain import read_result
    from agentotel_langchain.tools import declaration

    def read(message: Any) -> Any:
        if not hasattr(message, "tool_call_id"):
            return message
        text, _ = read_result(message.content)
        if message.status == "error":
            raise Failed(text)
        return text

    async def call_async(request: dict[str, Any]) -> Any:
        return read(await tool.ainvoke(request))

    def call(arguments: dict[str, Any]) -> Any:
        request = {"type": "tool_call", "id": _CALL_ID, "name": tool.name, "args": arguments}
        return read(tool.invoke(request)) if getattr(tool, "func", None) else call_async(request)

    return Hosted(declaration(tool).spec, call)


def _call_function_tool(tool: Any, arguments: dict[str, Any]) -> Any:
    from agents.tool_context import ToolContext

    text = json.dumps(arguments)
    context = ToolContext(None, tool_name=tool.name, tool_call_id=_CALL_ID, tool_arguments=text)
    return tool.on_invoke_tool(context, text)


async def _drain(result: Any, yields: Yields) -> None:
    async for item in result:
        yields.add(item)


def answer(tool: Hosted, arguments: dict[str, Any], loop: asyncio.Runner) -> tuple[str, bool]:
    """The result as the SDK would record it, and whether the tool raised."""
    step, yields = Step(StepKind.TOOL, tool.spec.name), Yields()
    try:
        result = tool.call(arguments)
        if inspect.iscoroutine(result):
            result = loop.run(result)
        if inspect.isasyncgen(result):
            loop.run(_drain(result, yields))
        elif inspect.isgenerator(result):
            for item in result:
                yields.add(item)
        else:
            record_output(step, result)
    except (Exception, SystemExit) as error:
        return str(error) or type(error).__name__, True
    yields.record(step)
    return step.output or "", False


def main() -> None:
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    source = sys.argv.pop()
    try:
        tools = find(source)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if f.name == "<module>" and f.filename != __file__]
        place = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
        print(json.dumps(f"{type(error).__name__}: {error}{place}"), file=replies)
        return
    print(json.dumps([asdict(tool.spec) for tool in tools.values()]), file=replies)
    with asyncio.Runner() as loop:
        for line in requests:
            name, arguments = json.loads(line)
            print(json.dumps(answer(tools[name], json.loads(arguments), loop)), file=replies)


if __name__ == "__main__":
    main()
