"""The OpenTelemetry GenAI conventions, with our own attributes on top."""

from typing import Any

from agentotel.formats import parts
from agentotel.formats.span import Attributes, Span
from agentotel.formats.steps import FIELDS, NAME_ATTRIBUTE, TEXT_CONTENT
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import Step, StepKind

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
_OUR_KINDS = {kind.value: kind for kind in StepKind}
_FINISH_REASONS = {
    "tool_call": "tool_calls",
    "tool_use": "tool_calls",
    "function_call": "tool_calls",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "end_turn": "stop",
    "stop_sequence": "stop",
}


def finish_reason(spelling: Any) -> str | None:
    """One spelling for what providers and emitters each name their own way."""
    reason = str(spelling or "").lower().replace("-", "_")
    return _FINISH_REASONS.get(reason, reason) or None


def read(span: Span) -> Step | None:
    attributes = span.attributes
    kind = _OUR_KINDS.get(str(attributes.get(names.STEP_KIND)))
    kind = kind or _KINDS.get(str(attributes.get(names.OPERATION)))
    if kind is None:
        return None
    if kind is StepKind.TOOL and names.TRANSFER_TARGET in attributes:
        kind = StepKind.HANDOFF
    name = attributes.get(NAME_ATTRIBUTE.get(kind, names.STEP_NAME))
    step = Step(kind, str(span.name.split(" ", 1)[-1] if name is None else name))
    for field, attribute, type_ in FIELDS[kind]:
        value = attributes.get(attribute)
        if type(value) is type_ or (type_ is float and type(value) is int):
            setattr(step, field, value)
    for field, attribute in TEXT_CONTENT[kind].items():
        if (value := attributes.get(attribute)) is not None:
            setattr(step, field, jsontext.as_text(value))
    if step.run_id:
        step.attributes = _run_attributes(attributes)
    if kind is StepKind.MODEL:
        read_model(attributes, step)
    elif kind is StepKind.TOOL:
        step.spec = _spec(attributes, step.name)
    elif names.PLAN in attributes:
        step.plan = _strings(attributes[names.PLAN])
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
    definition = jsontext.parse(str(attributes.get(names.TOOL_DEFINITION)))
    if isinstance(definition, dict):
        return parts.read_tool(definition)
    declared = {
        "description": attributes.get("gen_ai.tool.description"),
        "effect": attributes.get(names.TOOL_EFFECT),
        "requires": _strings(attributes.get(names.TOOL_REQUIRES)),
    }
    return parts.read_tool({"name": name} | declared) if any(declared.values()) else None


def read_model(attributes: Attributes, step: Step) -> None:
    inputs = parts.objects(attributes.get(names.INPUT_MESSAGES))
    if inputs is not None:
        history = [message for written in inputs for message in parts.read_message(written)]
        step.input_messages = _instructions(attributes) + history
    reasons = _strings(attributes.get(names.FINISH_REASONS))
    if outputs := parts.objects(attributes.get(names.OUTPUT_MESSAGES)):
        step.reply = parts.read_message(outputs[0] | {"role": "assistant"})[-1]
        reasons.append(outputs[0].get("finish_reason") or "")
    step.finish_reason = finish_reason(reasons[0]) if reasons else None
    if (definitions := parts.objects(attributes.get(names.TOOL_DEFINITIONS))) is not None:
        step.tools = [parts.read_tool(definition) for definition in definitions]


def _instructions(attributes: Attributes) -> list[Message]:
    instructions = attributes.get("gen_ai.system_instructions")
    if not instructions:
        return []
    if written := parts.objects(instructions):
        return parts.read_message({"role": "system", "parts": written})
    return [Message("system", jsontext.as_text(instructions))]
