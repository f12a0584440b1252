"""pydantic-ai: the conventions, with names of its own before format version 3."""

from agentotel.formats.dialects import events, genai, payloads
from agentotel.formats.fields import objects
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.step import Step, StepKind

MARK = "logfire.json_schema"


def read(span: Span) -> Step | None:
    attributes = span.attributes
    step = genai.read(span)
    if step is None and names.TOOL_NAME in attributes:
        step = genai.read_as(StepKind.TOOL, span)
    elif step is None and "agent_name" in attributes and "model_name" in attributes:
        step = Step(StepKind.AGENT, str(attributes["agent_name"]))
    if step is None:
        return None
    if step.kind is StepKind.TOOL and "tool_arguments" in attributes:
        payloads.set_call(step, attributes["tool_arguments"], attributes.get("tool_response"))
    if step.kind is StepKind.MODEL:
        if logged := objects(attributes.get("events")):
            events.read_model(((str(event.get("event.name")), event) for event in logged), step)
        if step.tools is None:
            match payloads.parsed(attributes.get("model_request_parameters")):
                case {"function_tools": list() as tools, "output_tools": list() as outputs}:
                    payloads.set_tools(step, tools + outputs or None)
    return step
