"""Messages and tool definitions in the GenAI conventions' `{role, parts}` form."""

from typing import Any

import orjson

from agentotel.model import jsontext
from agentotel.model.cache import Memo
from agentotel.model.messages import Message, ToolCall, ToolSpec

_ROLES = {"developer": "system", "model": "assistant", "function": "tool", "human": "user"}
_PARAMETERS = ("parameters", "inputSchema", "input_schema", "parameters_json_schema")
_FINISH_REASONS = {
    "tool_call": "tool_calls",
    "tool_use": "tool_calls",
    "function_call": "tool_calls",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "end_turn": "stop",
    "stop_sequence": "stop",
}
_tools: Memo[bytes, ToolSpec] = Memo()


def finish_reason(spelling: Any) -> str | None:
    """One spelling for what providers and emitters each name their own way."""
    reason = str(spelling or "").lower().replace("-", "_")
    return _FINISH_REASONS.get(reason, reason) or None


def role_of(spelling: Any) -> str:
    role = str(spelling).strip().lower()
    return _ROLES.get(role, role)


def objects(value: Any) -> list[dict[str, Any]] | None:
    """The objects in a structured attribute or a JSON string; `None` when it is no list."""
    value = jsontext.parse(value) if isinstance(value, str) else value
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else None


def write_message(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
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
    written = {"role": message.role, "parts": parts}
    return written | {"name": message.name} if message.name else written


def read_message(message: dict[str, Any]) -> list[Message]:
    """Each tool result becomes a message of its own, whichever role carried it."""
    results: list[Message] = []
    texts, thoughts, media, calls = [], [], [], []
    for part in objects(message.get("parts")) or ():
        match part.get("type"):
            case "text":
                texts.append(jsontext.as_text(part.get("content") or ""))
            case "reasoning":
                thoughts.append(jsontext.as_text(part.get("content") or ""))
            case "tool_call":
                calls.append(ToolCall.of(part.get("id"), part.get("name"), part.get("arguments")))
            case "tool_call_response":
                text = jsontext.as_text(part.get("response", part.get("result", "")))
                call_id, failed = str(part.get("id") or ""), part.get("is_error") is True
                results.append(Message("tool", text, call_id=call_id, failed=failed))
            case "omitted_media":
                media.append(str(part.get("content")))
            case other:
                # Hosted tools and compactions also give the model what we cannot read.
                media.append(str(part.get("mime_type") or other))
    name = str(message.get("name") or "")
    if results and not texts and not calls:
        results[-1] = results[-1]._replace(media=tuple(media), name=name)
        return results
    own = Message(
        role_of(message.get("role")),
        "\n".join(texts),
        tuple(calls),
        name=name,
        media=tuple(media),
        reasoning="\n".join(thoughts),
    )
    return [*results, own]


def write_tool(spec: ToolSpec) -> dict[str, Any]:
    fields = {
        "description": spec.description,
        "parameters": spec.parameters,
        "output_schema": spec.returns,
        "effect": spec.effect,
        "requires": list(spec.requires),
    }
    declared = {key: value for key, value in fields.items() if value not in (None, "", [])}
    return {"type": "function", "name": spec.name} | declared


def read_tool(definition: dict[str, Any]) -> ToolSpec:
    """A definition in the conventions' form, or in OpenAI's, Anthropic's or MCP's.

    Every model call repeats them, and the same definition gives the same object.
    """
    try:
        key = orjson.dumps(definition)
    except orjson.JSONEncodeError:
        return _read_tool(definition)
    # Read from the copy, because the application may go on to change its own.
    return _tools.get(key) or _tools.keep(key, _read_tool(orjson.loads(key)), 8 * len(key))


def _read_tool(definition: dict[str, Any]) -> ToolSpec:
    inner = definition.get("function") or definition.get("custom")
    fields = inner if isinstance(inner, dict) else definition
    hints = fields.get("annotations")
    read_only = hints.get("readOnlyHint") if isinstance(hints, dict) else None
    effect: Any = fields.get("effect") if read_only is None else "read" if read_only else "write"
    requires = fields.get("requires")
    return ToolSpec(
        name=str(fields.get("name") or definition.get("type") or ""),
        description=str(fields.get("description") or ""),
        parameters=_schema(fields, *_PARAMETERS),
        returns=_schema(fields, "output_schema", "outputSchema"),
        effect=effect if effect in ("read", "write") else None,
        requires=tuple(map(str, requires)) if isinstance(requires, list) else (),
    )


def _schema(fields: dict[str, Any], *keys: str) -> dict[str, Any] | None:
    return next((fields[key] for key in keys if isinstance(fields.get(key), dict)), None)
