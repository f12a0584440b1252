"""Langfuse's observations, whose input and output are whatever the traced library passed."""

from typing import Any

from agentotel.formats.dialects import bodies, langchain, payloads
from agentotel.formats.spans.span import Span
from agentotel.model.messages import Message
from agentotel.model.step import Step, StepKind

_PREFIX = "langfuse.observation."
MARK = _PREFIX + "type"
_USAGE = {
    "input_tokens": ("input", "prompt_tokens", "input_tokens"),
    "output_tokens": ("output", "completion_tokens", "output_tokens"),
}


def read(span: Span) -> Step | None:
    def field(name: str) -> Any:
        return span.attributes.get(_PREFIX + name)

    def metadata(name: str) -> Any:
        return payloads.parsed(field(f"metadata.{name}"))

    match field("type"):
        case "generation":
            model = str(field("model.name") or span.name)
            step = Step(StepKind.MODEL, model, span.trace_id, operation="chat")
            _read_generation(step, field("input"), field("output"))
            if isinstance(settings := payloads.parsed(field("model.parameters")), dict):
                bodies.read_settings(step, settings)
            if isinstance(usage := payloads.parsed(field("usage_details")), dict):
                payloads.fill(step, usage, _USAGE)
        case "embedding":
            step = Step(StepKind.MODEL, str(field("model.name") or span.name))
            step.operation = "embeddings"
        case "tool":
            step = Step(StepKind.TOOL, span.name)
            step.call_id = str(metadata("tool_call_id") or "") or None
            langchain.read_tool(step, payloads.keyword_arguments(field("input")), field("output"))
        case "retriever":
            step = Step(StepKind.RETRIEVAL, span.name)
            payloads.set_call(step, field("input"), field("output"))
        # For LangChain, any node with "agent" in its name is given this type.
        case "agent" if metadata("langgraph_node") != span.name:
            step = Step(StepKind.AGENT, span.name)
        case "agent" | "chain":
            return langchain.read_chain(span.name, field("output"))
        case _:
            return None
    payloads.fill(step, span.attributes, {"conversation_id": ("session.id", "langfuse.session.id")})
    if field("level") == "ERROR":
        step.error = "_OTHER"
        step.error_text = str(field("status_message") or "") or None
    return step


def _read_generation(step: Step, given: Any, returned: Any) -> None:
    request = payloads.parsed(given)
    if isinstance(request, list):
        # The tools on offer are appended to the messages, as if they were results.
        tools = [item["content"] for item in request if _is_definition(item)]
        payloads.set_tools(step, tools or None)
        request = [item for item in request if not _is_definition(item)]
    bodies.read_request(step, request)
    bodies.read_response(step, returned)
    if payloads.is_cut(returned):
        step.partial = True
    elif step.reply is None and isinstance(text := payloads.parsed(returned), str):
        step.reply = None if payloads.is_mask(text) else Message("assistant", text)


def _is_definition(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and item.get("role") == "tool"
        and "tool_call_id" not in item
        and isinstance(item.get("content"), dict)
    )
