"""The conventions' messages as span events or log records: one for the call, or one each."""

from collections.abc import Iterable

from agentotel.formats.dialects import genai, payloads
from agentotel.formats.fields import first, objects
from agentotel.formats.messages.parts import finish_reason
from agentotel.formats.spans.span import Attributes
from agentotel.model.step import Step

DETAILS = "gen_ai.client.inference.operation.details"
CHOICE = "gen_ai.choice"
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}


def read_model(events: Iterable[tuple[str, Attributes]], step: Step) -> None:
    details: Attributes = {}
    history = []
    for name, fields in events:
        if name == DETAILS:
            details |= fields
        elif name in _ROLES:
            history.append(_message(_body(fields), _ROLES[name]))
        elif name == CHOICE and step.reply is None:
            _read_choice(_body(fields), step)
        elif name == "gen_ai.content.prompt":
            payloads.set_input(step, fields.get("gen_ai.prompt"))
        elif name == "gen_ai.content.completion":
            payloads.set_reply(step, fields.get("gen_ai.completion"))
    payloads.set_input(step, history or None)
    contents = [message.get("content") for message in history]
    if any(map(payloads.is_cut, contents)) or payloads.looks_capped(contents):
        step.partial = True
    if details:
        genai.read_model(details, step)


def _body(fields: Attributes) -> Attributes:
    body = payloads.parsed(fields.get("gen_ai.event.content"))
    return body if isinstance(body, dict) else fields


def _message(fields: Attributes, role: str) -> Attributes:
    content = fields.get("content")
    if isinstance(content, dict) and "parts" in content:
        return content  # Gemini's form.
    # An event's attributes are flat, so Strands writes its content blocks as JSON text.
    blocks = objects(content) if isinstance(content, str) and content[:2] == "[{" else None
    if blocks and (role != "tool" or "id" not in fields):
        content = blocks
    return {
        "role": role,
        "content": content,
        "tool_calls": fields.get("tool_calls"),
        "tool_call_id": first(fields, "tool_call_id", "id"),
    }


def _read_choice(fields: Attributes, step: Step) -> None:
    step.finish_reason = step.finish_reason or finish_reason(fields.get("finish_reason"))
    message = first(fields, "message", "content")
    if payloads.is_cut(message):
        step.partial = True
        return
    if not isinstance(message, dict) or "parts" in message:
        message = {"content": [] if message == "[]" else message}
    calls = objects(first(message, "tool_calls") or fields.get("tool_calls")) or []
    reply = _message(message | {"tool_calls": calls}, "assistant")
    # With content off, a choice still names its calls, without their arguments.
    functions = (call.get("function") or {} for call in calls)
    if message.get("content") is not None or any("arguments" in named for named in functions):
        payloads.set_reply(step, [reply])
