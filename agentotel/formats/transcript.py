"""A chat transcript, `{id, tools, messages}`, as the steps of one run."""

from dataclasses import dataclass
from typing import Any

from agentotel.formats.messages import openai_chat, parts
from agentotel.formats.spans.span import FormatError
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import LABELS, Reference

_ROLES = ("system", "user", "assistant", "tool")


@dataclass(slots=True)
class Transcript:
    id: str
    steps: list[Step]
    reference: Reference | None = None


def read(record: dict[str, Any], default_id: str) -> Transcript:
    name = default_id if record.get("id") is None else str(record["id"])
    steps = _steps(name, _messages(record["messages"]), _tools(record.get("tools")))
    return Transcript(name, _labelled(steps, record))


def without_messages(record: dict[str, Any], name: str) -> Transcript:
    return Transcript(name, _labelled(_steps(name, [], None), record))


def _labelled(steps: list[Step], record: dict[str, Any]) -> list[Step]:
    """The task, trial and outcome become run attributes, as they are in the SDK."""
    labels = {
        name: value if isinstance(value, int | float) else jsontext.as_text(value)
        for name in LABELS
        if (value := record.get(name)) is not None
    }
    steps[-1].attributes = labels or None
    return steps


def _tools(definitions: Any) -> list[ToolSpec] | None:
    if definitions is None:
        return None
    if not isinstance(definitions, list) or not all(isinstance(d, dict) for d in definitions):
        raise FormatError("`tools` must be a list of tool definitions, or null")
    return [parts.read_tool(definition) for definition in definitions] or None


def _messages(records: Any) -> list[Message]:
    if not isinstance(records, list) or not records:
        raise FormatError("`messages` must be a list with at least one message")
    messages = []
    for index, record in enumerate(records):
        try:
            messages.append(openai_chat.read_message(record))
        except (AttributeError, TypeError):
            raise FormatError(f"message {index} is not in OpenAI's chat format") from None
        if messages[-1].role != "tool" and _has_other_shape(record):
            raise FormatError(f"message {index} is in another provider's format, not OpenAI's")
        if messages[-1].role not in _ROLES:
            raise FormatError(f"message {index} needs a `role`: one of {', '.join(_ROLES)}")
    return messages


def _has_other_shape(record: dict[str, Any]) -> bool:
    """Read as text, such messages would hide every tool call and pass for a clean run."""
    content = record.get("content")
    blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
    return (content is None and "parts" in record) or any(
        str(block.get("type")).startswith("tool") or "toolUse" in block for block in blocks
    )


def _steps(trace_id: str, messages: list[Message], tools: list[ToolSpec] | None) -> list[Step]:
    """Each model step holds only what is new to it, so the cost per message is flat."""
    root = Step(StepKind.AGENT, "transcript", trace_id, "root", message_index=0)
    root.end = len(messages) + 1
    steps: list[Step] = []
    unread: list[Message] = []
    waiting: list[ToolCall] = []
    previous: str | None = None
    for index, message in enumerate(messages):
        if message.role == "assistant":
            step = Step(StepKind.MODEL, message.name or "assistant", operation="chat", tools=tools)
            step.input_messages, step.reply, step.agent = unread, message, message.name or None
            step.previous_response_id, step.response_id = previous, str(index)
            unread, previous, waiting = [], step.response_id, [*message.tool_calls, *waiting[:64]]
        elif message.role == "tool" and (call := _answered(waiting, message)):
            step = Step(StepKind.TOOL, call.name, call_id=call.id, input=call.arguments)
            step.output, step.error = message.text, "tool_error" if message.failed else None
            step.partial = bool(message.media) or None
        else:
            unread.append(message)
            continue
        step.trace_id, step.span_id, step.parent_id = trace_id, str(index), root.span_id
        step.message_index, step.start, step.end = index, index + 1, index + 1
        steps.append(step)
    root.input_messages = unread or None  # What no model call came to read.
    return [*steps, root]


def _answered(waiting: list[ToolCall], result: Message) -> ToolCall | None:
    call = next((c for c in waiting if c.id == result.call_id or not result.call_id), None)
    if call:
        waiting.remove(call)
    return call
