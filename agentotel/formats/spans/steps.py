"""A step as span attributes. dialects/genai.py reads them back with the same tables."""

from agentotel.formats.messages import parts
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import SERVED_CALL, Step, StepKind

# Field of the step, attribute, type.
Table = tuple[tuple[str, str, type], ...]

_COMMON: Table = (
    ("run_id", names.RUN_ID, str),
    ("sequence", names.SEQUENCE, int),
    ("checked", names.RUN_CHECKED, bool),
    ("agent", names.AGENT_NAME, str),
    ("conversation_id", names.CONVERSATION_ID, str),
    ("error", names.ERROR_TYPE, str),
    ("error_code", names.ERROR_CODE, str),
    ("interruption", names.INTERRUPTION, str),
    ("partial", names.PARTIAL, bool),
)
_MODEL: Table = (
    ("operation", names.OPERATION, str),
    ("provider", names.PROVIDER, str),
    ("response_model", names.RESPONSE_MODEL, str),
    ("response_id", names.RESPONSE_ID, str),
    ("previous_response_id", names.PREVIOUS_RESPONSE_ID, str),
    ("remote_history", names.REMOTE_HISTORY, bool),
    ("input_tokens", names.INPUT_TOKENS, int),
    ("output_tokens", names.OUTPUT_TOKENS, int),
    ("reasoning_tokens", names.REASONING_TOKENS, int),
    ("cached_tokens", names.CACHED_TOKENS, int),
    ("cache_write_tokens", names.CACHE_WRITE_TOKENS, int),
    ("cache_write_1h_tokens", names.CACHE_WRITE_1H_TOKENS, int),
    ("cost", names.COST, float),
    ("temperature", names.TEMPERATURE, float),
    ("top_p", names.TOP_P, float),
    ("max_tokens", names.MAX_TOKENS, int),
    ("server_address", names.SERVER_ADDRESS, str),
    ("server_port", names.SERVER_PORT, int),
)
_CALL_ID = ("call_id", names.TOOL_CALL_ID, str)
_OWN_FIELDS: dict[StepKind, Table] = {
    StepKind.AGENT: (("uses_model", names.USES_MODEL, bool),),
    StepKind.MODEL: _MODEL,
    StepKind.OTHER: (("operation", names.OPERATION, str),),
    StepKind.TOOL: (_CALL_ID, ("internal", names.TOOL_INTERNAL, bool)),
    StepKind.HANDOFF: (_CALL_ID, ("transfer_mode", names.TRANSFER_MODE, str)),
    StepKind.REASONING: (
        ("confidence", names.CONFIDENCE, float),
        ("phase", names.PHASE, str),
        ("shortlist", names.SHORTLIST, list),
        ("catalogue", names.CATALOGUE, list),
    ),
    StepKind.POLICY_CHECK: (
        ("allowed", names.POLICY_ALLOWED, bool),
        ("policy_rule", names.POLICY_RULE, str),
        ("policy_version", names.POLICY_VERSION, str),
        ("approves", names.POLICY_APPROVES, str),
    ),
}
FIELDS = {kind: _COMMON + _OWN_FIELDS.get(kind, ()) for kind in StepKind}

_ANY_CONTENT = {
    "input": names.INPUT,
    "output": names.OUTPUT,
    "error_text": names.ERROR_TEXT,
    "trusted": names.RUN_TRUSTED,
}
_TOOL_CONTENT = {"input": names.TOOL_ARGUMENTS, "output": names.TOOL_RESULT}
_OWN_CONTENT = {
    StepKind.TOOL: _TOOL_CONTENT,
    StepKind.HANDOFF: _TOOL_CONTENT,
    StepKind.RETRIEVAL: {"input": names.RETRIEVAL_QUERY, "output": names.RETRIEVAL_DOCUMENTS},
    StepKind.REASONING: {
        "goal": names.GOAL,
        "decision": names.DECISION,
        "mention": names.MENTION,
        "chosen": names.CHOSEN,
        "candidates": names.CANDIDATES,
        "candidate_source": names.CANDIDATE_SOURCE,
    },
    StepKind.POLICY_CHECK: {"reason": names.POLICY_REASON},
}
TEXT_CONTENT = {kind: _ANY_CONTENT | _OWN_CONTENT.get(kind, {}) for kind in StepKind}
CONTENT_ATTRIBUTES = frozenset(
    {attribute for table in TEXT_CONTENT.values() for attribute in table.values()}
    | {names.INPUT_MESSAGES, names.OUTPUT_MESSAGES, names.PLAN}
    | {names.TOOL_DEFINITION, names.TOOL_DEFINITIONS}
)

NAME_ATTRIBUTE = {
    StepKind.AGENT: names.AGENT_NAME,
    StepKind.MODEL: names.REQUEST_MODEL,
    StepKind.TOOL: names.TOOL_NAME,
    StepKind.RETRIEVAL: names.DATA_SOURCE,
    StepKind.HANDOFF: names.TRANSFER_TARGET,
}
_OPERATIONS = {
    StepKind.AGENT: "invoke_agent",
    StepKind.TOOL: "execute_tool",
    StepKind.HANDOFF: "execute_tool",
    StepKind.RETRIEVAL: "retrieval",
}


def span_name(step: Step) -> str:
    if step.kind is StepKind.HANDOFF:
        return f"execute_tool transfer_to_{step.name}"
    return f"{step.operation or _OPERATIONS.get(step.kind, step.kind.value)} {step.name}".rstrip()


def is_client(step: Step) -> bool:
    return step.kind in (StepKind.MODEL, StepKind.RETRIEVAL)


def identity(step: Step) -> Attributes:
    """What is known as the span starts, and what samplers may decide by."""
    attributes: Attributes = {
        names.VERSION: names.SCHEMA_VERSION,
        names.STEP_KIND: step.kind.value,
        NAME_ATTRIBUTE.get(step.kind, names.STEP_NAME): step.name,
    }
    if operation := step.operation or _OPERATIONS.get(step.kind):
        attributes[names.OPERATION] = operation
    if step.kind is StepKind.HANDOFF:
        attributes[names.TOOL_NAME] = f"transfer_to_{step.name}"
    elif step.operation == SERVED_CALL:
        attributes[names.OPERATION] = _OPERATIONS[StepKind.TOOL]
        attributes[names.MCP_METHOD] = SERVED_CALL
        attributes[names.TOOL_NAME] = step.name
    return attributes


def structure(step: Step) -> Attributes:
    """Everything else that is not content."""
    attributes: Attributes = {}
    for field, attribute, _ in FIELDS[step.kind]:
        if (value := getattr(step, field)) is not None:
            attributes[attribute] = value
    if step.operation == SERVED_CALL:
        del attributes[names.OPERATION]  # `identity` has the conventions' word for it.
    if step.finish_reason is not None:
        attributes[names.FINISH_REASONS] = [step.finish_reason]
    if step.spec and step.spec.effect:
        attributes[names.TOOL_EFFECT] = step.spec.effect
    if step.spec and step.spec.requires:
        attributes[names.TOOL_REQUIRES] = list(step.spec.requires)
    if step.attributes:
        for key, value in step.attributes.items():
            attributes[names.RUN_ATTRIBUTE_PREFIX + key] = value
    return attributes


def message_text(message: Message) -> str:
    return jsontext.dump(parts.write_message(message))


def tool_text(spec: ToolSpec) -> str:
    return jsontext.dump(parts.write_tool(spec))


def content(step: Step) -> Attributes:
    attributes = new_content(step)
    if step.input_messages is not None:
        attributes[names.INPUT_MESSAGES] = list_text(list(map(message_text, step.input_messages)))
    if step.tools is not None:
        attributes[names.TOOL_DEFINITIONS] = list_text(list(map(tool_text, step.tools)))
    if step.spec is not None:
        attributes[names.TOOL_DEFINITION] = tool_text(step.spec)
    return attributes


def new_content(step: Step) -> Attributes:
    attributes: Attributes = {}
    for field, attribute in TEXT_CONTENT[step.kind].items():
        if (value := getattr(step, field)) is not None:
            attributes[attribute] = value
    if step.reply is not None:
        reply = parts.write_message(step.reply) | {"finish_reason": step.finish_reason or ""}
        attributes[names.OUTPUT_MESSAGES] = jsontext.dump([reply])
    if step.plan is not None:
        attributes[names.PLAN] = jsontext.dump(step.plan)
    return attributes


def list_text(pieces: list[str]) -> str:
    return f"[{','.join(pieces)}]"


def content_length(attributes: Attributes) -> Attributes:
    """Return the attribute by which a reader can tell that a limit has cut some content."""
    length = 0
    for name in attributes:
        if name in CONTENT_ATTRIBUTES:
            length += len(attributes[name])
    return {names.CONTENT_LENGTH: length} if length else {}


def to_span(step: Step, content_attributes: Attributes, resource: Attributes) -> Span:
    return Span(
        step.trace_id,
        step.span_id,
        step.parent_id,
        span_name(step),
        step.start,
        step.end,
        identity(step) | structure(step) | content_length(content_attributes) | content_attributes,
        resource,
        scope=names.SCOPE,
        client=is_client(step),
        failed=step.error is not None,
    )
