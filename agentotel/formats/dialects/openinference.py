"""Arize's OpenInference, which flattens every message into attributes of its own."""

from typing import Any

from agentotel.formats.dialects import bodies, histories, langchain, payloads, smolagents
from agentotel.formats.messages import parts
from agentotel.formats.messages.parts import finish_reason
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model.cache import Memo
from agentotel.model.messages import Message
from agentotel.model.step import Step, StepKind

MARK = "openinference.span.kind"
_HANDOFF = "handoff to "
# Only after such a history can a model call have lost its reply to the attribute limit.
_LONG_HISTORY = 8000
_COMMON = {"conversation_id": ("session.id",), "agent": ("agent.name",)}
_MODEL = {
    "provider": ("llm.provider", "llm.system"),
    "input_tokens": ("llm.token_count.prompt",),
    "output_tokens": ("llm.token_count.completion",),
    "cached_tokens": ("llm.token_count.prompt_details.cache_read",),
    "cache_write_tokens": ("llm.token_count.prompt_details.cache_write",),
}
_PARSED_BYTES = 10
"""The memory of parsed JSON, for each character of its text."""
_known_settings: Memo[str, Any] = Memo()


def read(span: Span) -> Step | None:
    attributes = span.attributes
    given, returned = attributes.get("input.value"), attributes.get("output.value")
    match str(attributes[MARK]).upper():
        case "LLM":
            step = _model(span)
        case "EMBEDDING":
            name = str(attributes.get("embedding.model_name", span.name))
            step = Step(StepKind.MODEL, name, operation="embeddings")
        case "TOOL" if "tool.name" not in attributes and span.name.startswith(_HANDOFF):
            step = Step(StepKind.HANDOFF, span.name.removeprefix(_HANDOFF))
            step.transfer_mode = "pass_control"
        case "TOOL":
            step = _tool(span)
        case "RETRIEVER":
            step = Step(StepKind.RETRIEVAL, span.name)
            documents = payloads.numbered(attributes, "retrieval.documents.")
            payloads.set_call(step, given, documents or returned)
        # For LangChain, any node with "agent" in its name is given this kind.
        case "AGENT" if _metadata(attributes).get("langgraph_node") != span.name:
            step = Step(StepKind.AGENT, str(attributes.get("agent.name", span.name)))
        case "AGENT" | "CHAIN":
            is_long = isinstance(given, str) and len(given) > _LONG_HISTORY
            return langchain.read_chain(span.name, returned if is_long else None)
        case _:
            return None
    payloads.fill(step, attributes, _COMMON)
    if span.scope == smolagents.SCOPE:
        return smolagents.amend(span, step)
    return step


def _metadata(attributes: Attributes) -> Attributes:
    metadata = payloads.parsed(attributes.get("metadata"))
    return metadata if isinstance(metadata, dict) else {}


def _tool(span: Span) -> Step:
    attributes = span.attributes
    step = Step(StepKind.TOOL, str(attributes.get("tool.name", span.name)))
    ids = {"call_id": ("tool.id", "tool_call.id", "lc_tool_call_id")}
    payloads.fill(step, _metadata(attributes) | attributes, ids)
    langchain.read_tool(step, attributes.get("input.value"), attributes.get("output.value"))
    if description := attributes.get("tool.description"):
        step.spec = parts.read_tool({"name": step.name, "description": description})
    return step


def _model(span: Span) -> Step:
    attributes = span.attributes
    name = str(attributes.get("llm.model_name", span.name))
    step = Step(StepKind.MODEL, name, span.trace_id, operation="chat")
    payloads.fill(step, attributes, _MODEL)
    step.finish_reason = finish_reason(attributes.get("llm.finish_reason"))
    given, returned = attributes.get("input.value"), attributes.get("output.value")
    # Past the attribute limit, any flattened list may have lost entries. The raw values are whole.
    flattened = not span.dropped_attributes
    settings = _settings(attributes.get("llm.invocation_parameters"))
    if flattened and (tools := payloads.numbered(attributes, "llm.tools.")):
        payloads.set_tools(step, [tool.get("tool.json_schema") for tool in tools])
    if isinstance(settings, dict):
        bodies.read_settings(step, settings)
    response = payloads.parsed(returned)
    bodies.read_response(step, response)
    if not flattened:
        _read_raw(step, payloads.parsed(given), response)
        return step
    if entries := payloads.numbered(attributes, "llm.input_messages."):
        payloads.set_history(step, histories.read(span.trace_id, entries, _history))
    if step.input_messages is None and given is not None:
        bodies.read_request(step, given)
    if step.reply is None:
        payloads.set_reply(step, _messages(attributes, "llm.output_messages."))
    if payloads.is_cut(given) or (response is returned and payloads.is_cut(returned)):
        step.partial = True
        if step.reply and any(payloads.is_cut(call.arguments) for call in step.reply.tool_calls):
            step.reply = None  # Calls that begin alike would pass for repeats.
    if span.failed and "max_output_tokens" in span.status_message and step.reply is None:
        step.finish_reason = "length"  # The Agents SDK raises, and records nothing else.
    return step


def _settings(value: Any) -> Any:
    """Every call repeats the request's settings, with the schemas of all its tools."""
    if not isinstance(value, str):
        return value
    return _known_settings.get(value) or _known_settings.keep(
        value, payloads.parsed(value), _PARSED_BYTES * len(value)
    )


def _read_raw(step: Step, request: Any, response: Any) -> None:
    if isinstance(request, list) and isinstance(response, dict):
        # Of a Responses API request only the input is kept, but the response repeats the rest.
        request = response | {"input": request}
    bodies.read_request(step, request)
    if step.input_messages and step.reply and not step.partial:
        step.partial = False


def _history(entries: list[Attributes], earlier: list[Message]) -> list[Message]:
    return payloads.messages(map(_message, entries), earlier)


def _messages(attributes: Attributes, prefix: str) -> list[Attributes] | None:
    return list(map(_message, payloads.numbered(attributes, prefix))) or None


def _message(flat: Attributes) -> Attributes:
    message = {
        "role": flat.get("message.role"),
        "content": flat.get("message.content"),
        "tool_call_id": flat.get("message.tool_call_id"),
    }
    if message["content"] is None and len(flat) > 1:
        message["content"] = [
            {
                "type": part.get("message_content.type", "text"),
                "text": part.get("message_content.text"),
            }
            for part in payloads.numbered(flat, "message.contents.")
            if part.get("message_content.type") != "tool_use"
        ]
    if message["tool_call_id"]:
        message["role"] = "tool"
    elif len(flat) > 2:
        message["tool_calls"] = [
            {
                "id": call.get("tool_call.id"),
                "name": call.get("tool_call.function.name"),
                "arguments": call.get("tool_call.function.arguments"),
            }
            for call in payloads.numbered(flat, "message.tool_calls.")
        ]
    return message
