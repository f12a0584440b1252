"""Strands Agents, which keeps content in span events and the tools on the agent's span."""

from agentotel.formats.dialects import events, genai, payloads
from agentotel.formats.fields import objects
from agentotel.formats.messages.blocks import result_text
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names
from agentotel.model.messages import ToolSpec
from agentotel.model.step import Step, StepKind

MARK = "gen_ai.event.start_time"


def read(span: Span) -> Step | None:
    step = genai.read(span)
    if step is not None and step.kind is StepKind.TOOL:
        _read_tool(span, step)
    elif step is not None and step.kind is StepKind.AGENT and step.tools is None:
        listed = payloads.parsed(span.attributes.get("gen_ai.agent.tools"))
        if isinstance(listed, list):
            step.tools = [ToolSpec(str(name)) for name in listed]
    return step


def _read_tool(span: Span, step: Step) -> None:
    arguments, result = step.input, step.output
    for name, fields in span.events:
        if name == "gen_ai.tool.message":
            arguments = fields.get("content")
        elif name == events.CHOICE:
            result = fields.get("message")
        elif name == events.DETAILS:
            asked = payloads.messages(objects(fields.get(names.INPUT_MESSAGES)) or ())
            told = payloads.messages(objects(fields.get(names.OUTPUT_MESSAGES)) or ())
            arguments = next((c.arguments for m in asked for c in m.tool_calls), arguments)
            result = next((message.text for message in told), result)
    blocks = objects(result)
    payloads.set_call(step, arguments, result_text(blocks) if blocks else result)
    if span.attributes.get("gen_ai.tool.status") == "error":
        step.error = step.error or "_OTHER"
    schema = payloads.parsed(span.attributes.get("gen_ai.tool.json_schema"))
    if isinstance(schema, dict):
        step.spec = ToolSpec(step.name, step.spec.description if step.spec else "", schema)
