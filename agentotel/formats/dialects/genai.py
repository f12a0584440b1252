"""The OpenTelemetry GenAI conventions, with our own attributes on top."""

from typing import Any

from agentotel.formats.dialects import histories, payloads
from agentotel.formats.fields import objects
from agentotel.formats.messages import parts
from agentotel.formats.spans import continuations
from agentotel.formats.spans.span import Attributes, Span
from agentotel.formats.spans.steps import FIELDS, NAME_ATTRIBUTE, TEXT_CONTENT
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import SERVED_CALL, Step, StepKind

_KINDS = {
    "chat": StepKind.MODEL,
    "text_completion": StepKind.MODEL,
    "generate_content": StepKind.MODEL,
    "embeddings": StepKind.MODEL,
    "execute_tool": StepKind.TOOL,
    "invoke_agent": StepKind.AGENT,
    "invoke_workflow": StepKind.AGENT,
    "plan": StepKind.REASONING,
    "retrieval": StepKind.RETRIEVAL,
}
# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_MODEL = StepKind.MODEL
_TOOL = StepKind.TOOL
_OUR_KINDS = {kind.value: kind for kind in StepKind}
# For each kind of step, the field and the type that an attribute is read into.
_FIELD_OF = {
    kind: {attribute: (field, type_) for field, attribute, type_ in FIELDS[kind]}
    | {attribute: (field, object) for field, attribute in TEXT_CONTENT[kind].items()}
    for kind in StepKind
}
_OTHER_NAMES = {
    "provider": ("gen_ai.system",),
    "input_tokens": ("gen_ai.usage.prompt_tokens",),
    "output_tokens": ("gen_ai.usage.completion_tokens",),
    "cached_tokens": ("gen_ai.usage.cache_read_input_tokens",),
    "cache_write_tokens": ("gen_ai.usage.cache_write.input_tokens",),
    "previous_response_id": ("gen_ai.request.previous_response.id",),
}
_OTHER_KEYS = frozenset(key for keys in _OTHER_NAMES.values() for key in keys)


def read(span: Span) -> Step | None:
    attributes = span.attributes
    kind = _OUR_KINDS.get(str(attributes.get(names.STEP_KIND)))
    kind = kind or _KINDS.get(str(attributes.get(names.OPERATION)))
    if names.TRANSFER_TARGET in attributes and kind is StepKind.TOOL:
        kind = StepKind.HANDOFF
    return None if kind is None else read_as(kind, span)


def read_as(kind: StepKind, span: Span) -> Step:
    attributes = span.attributes
    name = attributes.get(NAME_ATTRIBUTE.get(kind, names.STEP_NAME))
    step = Step(kind, str(span.name.split(" ", 1)[-1] if name is None else name), span.trace_id)
    field_of = _FIELD_OF[kind]
    for attribute, value in attributes.items():
        if attribute not in field_of or value is None:
            continue
        field, type_ = field_of[attribute]
        if type_ is list:
            setattr(step, field, _strings(value))
        elif type(value) is type_ or (type_ is float and type(value) is int):
            setattr(step, field, value)
        elif type_ is object:
            setattr(step, field, jsontext.as_text(value))
    if step.run_id or kind is _AGENT:
        step.attributes = _run_attributes(attributes)
    if kind is _TOOL:
        step.spec = _spec(attributes, step.name)
    elif names.PLAN in attributes:
        step.plan = _strings(attributes[names.PLAN])
    if names.STEP_KIND not in attributes:
        _read_theirs(span, step)
    elif kind is StepKind.MODEL:
        _read_our_model(attributes, step)
    elif kind is StepKind.RETRIEVAL and names.OUTPUT in attributes:
        step.output = jsontext.as_text(attributes[names.OUTPUT])
    elif kind is StepKind.OTHER and attributes.get(names.MCP_METHOD) == SERVED_CALL:
        step.operation = SERVED_CALL
    return step


def _run_attributes(attributes: Attributes) -> Attributes | None:
    prefix = names.RUN_ATTRIBUTE_PREFIX
    own = {k.removeprefix(prefix): v for k, v in attributes.items() if k.startswith(prefix)}
    return own or None


def _strings(value: Any) -> list[str]:
    """Jaeger turns an array into its JSON text."""
    value = jsontext.parse(value) if isinstance(value, str) else value
    return [] if value is None else list(map(str, value if isinstance(value, list) else [value]))


def _spec(attributes: Attributes, name: str) -> ToolSpec | None:
    definition = payloads.parsed(attributes.get(names.TOOL_DEFINITION))
    if isinstance(definition, dict):
        return parts.read_tool(definition)
    declared = {
        "description": attributes.get("gen_ai.tool.description"),
        "effect": attributes.get(names.TOOL_EFFECT),
        "requires": _strings(attributes.get(names.TOOL_REQUIRES)),
    }
    return parts.read_tool({"name": name} | declared) if any(declared.values()) else None


def _read_our_model(attributes: Attributes, step: Step) -> None:
    """Ours are read to the letter, so that a step written as a span comes back the same."""
    written = attributes.get(names.INPUT_MESSAGES)
    step.input_messages = histories.read(step.trace_id, written, _our_messages)
    if outputs := objects(attributes.get(names.OUTPUT_MESSAGES)):
        step.reply = parts.read(outputs[0] | {"role": "assistant"})[-1]
    step.finish_reason = _finish_reason(attributes, outputs)
    payloads.set_tools(step, attributes.get(names.TOOL_DEFINITIONS))
    continuations.read(attributes, step)


def _our_messages(items: list[Attributes], earlier: list[Message]) -> list[Message]:
    return earlier + [message for item in items for message in parts.read(item)]


def _finish_reason(attributes: Attributes, outputs: list[Attributes] | None) -> str | None:
    if reasons := _strings(attributes.get(names.FINISH_REASONS)):
        return parts.finish_reason(reasons[0])
    return parts.finish_reason(outputs[0].get("finish_reason")) if outputs else None


def _read_theirs(span: Span, step: Step) -> None:
    attributes = span.attributes
    step.conversation_id = step.conversation_id or str(attributes.get("session.id") or "") or None
    if step.kind is _MODEL:
        read_model(attributes, step)
        dropped_call = step.finish_reason == "tool_calls" and step.input_messages and not step.reply
        if dropped_call and "langchain" in span.scope and not step.partial:
            step.reply = Message("assistant")  # LangChain could not parse the call's arguments.
    elif step.kind is StepKind.AGENT:
        payloads.set_tools(step, attributes.get(names.TOOL_DEFINITIONS))
    else:
        payloads.set_call(step, step.input, step.output)


def read_model(attributes: Attributes, step: Step) -> None:
    """Takes the attributes of a span, or of the event or log record with its details."""
    if not _OTHER_KEYS.isdisjoint(attributes):
        payloads.fill(step, attributes, _OTHER_NAMES)
    if names.INPUT_MESSAGES in attributes:
        instructions = attributes.get("gen_ai.system_instructions")
        payloads.set_input(step, attributes[names.INPUT_MESSAGES], instructions)
    outputs = None
    if names.OUTPUT_MESSAGES in attributes:
        written = payloads.parsed(attributes[names.OUTPUT_MESSAGES])
        payloads.set_reply(step, written)
        outputs = objects(written)
    step.finish_reason = step.finish_reason or _finish_reason(attributes, outputs)
    payloads.set_tools(step, attributes.get(names.TOOL_DEFINITIONS))
