"""Messages and tool definitions in the GenAI conventions' `{role, parts}` form."""

from contextlib import suppress
from typing import Any

import orjson

from agentotel.formats.fields import Json, pick, pick_objects
from agentotel.formats.messages import blocks
from agentotel.model import jsontext
from agentotel.model.cache import read_tools_once
from agentotel.model.messages import Message, ToolSpec

_PARAMETERS = ("parameters", "inputSchema", "input_schema", "parameters_json_schema")
_FINISH_REASONS = {
    "tool_call": "tool_calls",
    "tool_use": "tool_calls",
    "function_call": "tool_calls",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "model_length": "length",
    "end_turn": "stop",
    "stop_sequence": "stop",
}


def finish_reason(spelling: Any) -> str | None:
    """One spelling for what providers and emitters each name their own way."""
    reason = str(spelling or "").lower().replace("-", "_")
    return _FINISH_REASONS.get(reason, reason) or None


def write_message(message: Message) -> Json:
    parts: list[Json] = []
    if message.reasoning:
        parts.append({"type": "reasoning", "content": message.reasoning})
    if message.role == "tool":
        parts.append(
            {"type": "tool_call_response", "id": message.call_id, "response": message.text}
        )
        if message.failed:
            parts[-1]["is_error"] = True
    elif message.text:
        parts.append({"type": "text", "content": message.text})
    parts += [{"type": "omitted_media", "content": media} for media in message.media]
    for call in message.tool_calls:
        parsed = jsontext.parse(call.arguments)
        arguments = parsed if isinstance(parsed, dict) else call.arguments
        parts.append(
            {"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments}
        )
        if call.namespace:
            parts[-1]["namespace"] = call.namespace
    written = {"role": message.role, "parts": parts}
    return written | {"name": message.name} if message.name else written


def read(message: Json) -> list[Message]:
    return blocks.read_message(message, read_block)


def read_block(block: Json) -> Message | None:
    match block.get("type"):
        case "tool_call":
            return blocks.read_call(block)
        case "tool_call_response":
            return blocks.read_result(block)
        case "omitted_media":
            return blocks.note(str(block.get("content")))
    return None


def write_tool(spec: ToolSpec) -> Json:
    fields = {
        "description": spec.description,
        "parameters": spec.parameters,
        "output_schema": spec.returns,
        "effect": spec.effect,
        "requires": list(spec.requires),
        "namespace": spec.namespace,
    }
    declared = {key: value for key, value in fields.items() if value not in (None, "", [])}
    return {"type": "function", "name": spec.name} | declared


def read_tool(definition: Json) -> ToolSpec:
    """A definition in the conventions' form, or in OpenAI's, Anthropic's or MCP's.

    Every model call repeats them, and the same definition gives the same object.
    """
    return _read_tool_once(definition)


def _read_tool(definition: Json) -> ToolSpec:
    with suppress(orjson.JSONEncodeError):  # The application may go on to change its own copy.
        definition = orjson.loads(orjson.dumps(definition))
    fields = pick(dict, definition, "function") or pick(dict, definition, "custom") or definition
    read_only = pick(object, fields, "annotations", "readOnlyHint")
    effect: Any = fields.get("effect")
    if read_only is not None:
        effect = "read" if read_only else "write"
    requires = fields.get("requires")
    return ToolSpec(
        name=str(fields.get("name") or definition.get("type") or ""),
        description=str(fields.get("description") or ""),
        parameters=_schema(fields, *_PARAMETERS),
        returns=_schema(fields, "output_schema", "outputSchema"),
        effect=effect if effect in ("read", "write") else None,
        requires=tuple(map(str, requires)) if isinstance(requires, list) else (),
        namespace=pick(str, definition, "namespace") or "",
    )


def tools_in(definition: Json) -> list[Json]:
    """Returns the tools of a namespace, each marked with its name, or else the one tool."""
    if definition.get("type") != "namespace":
        return [definition]
    namespace = {"namespace": definition.get("name")}
    return [tool | namespace for tool in pick_objects(definition, "tools")]


_read_tool_once = read_tools_once(_read_tool)


def read_tools(definitions: list[Json]) -> list[ToolSpec]:
    """Reads the tools of a request. A list that has not changed is recognised as a whole."""
    return _recall_tools(definitions).copy() if definitions else []


def _read_tools(definitions: list[Json]) -> list[ToolSpec]:
    return list(map(_read_tool_once, definitions))


_recall_tools = read_tools_once(_read_tools)


def _schema(fields: Json, *keys: str) -> Json | None:
    return next((fields[key] for key in keys if isinstance(fields.get(key), dict)), None)
