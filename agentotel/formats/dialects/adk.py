"""Google's Agent Development Kit: the conventions, or Gemini's own bodies in its older schema."""

from typing import Any

from agentotel.formats.dialects import bodies, genai, payloads
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.step import Step, StepKind

_PREFIX = "gcp.vertex.agent."
MARK = _PREFIX + "event_id"
REQUEST = _PREFIX + "llm_request"
MODEL_SPAN = "call_llm"
"""In the older schema. It stays open until the tools that it asked for have run."""


def read(span: Span) -> Step | None:
    def field(name: str) -> Any:
        # With content off, each of these is an empty object.
        value = span.attributes.get(_PREFIX + name)
        return None if value in ("{}", "N/A") else value

    if span.attributes.get(names.TOOL_NAME) == "(merged tools)":
        return None  # It only repeats the results of parallel calls.
    step = genai.read(span)
    if step is None and span.name == MODEL_SPAN:
        step = genai.read_as(StepKind.MODEL, span)
    if step is None:
        return None
    if step.kind is StepKind.MODEL:
        if step.input_messages is None:
            bodies.read_request(step, field("llm_request"))
        if step.reply is None:
            bodies.read_response(step, field("llm_response"))
    elif step.kind is StepKind.TOOL and step.input is None and step.output is None:
        payloads.set_call(step, field("tool_call_args"), field("tool_response"))
    payloads.fill(step, span.attributes, {"conversation_id": (_PREFIX + "session_id",)})
    return step
