"""The Vercel AI SDK's own `ai.*` attributes. Its newer format is the GenAI conventions'."""

from agentotel.formats.dialects import payloads
from agentotel.formats.fields import first, objects
from agentotel.formats.messages.parts import finish_reason
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model.step import Step, StepKind

MARK = "ai.operationId"
_AGENTS = ("generateText", "streamText", "generateObject", "streamObject")
_COMMON = {
    "agent": ("ai.telemetry.functionId",),
    "conversation_id": ("ai.telemetry.metadata.sessionId", "session.id"),
}
_MODEL = {
    "provider": ("ai.model.provider",),
    "response_id": ("ai.response.id",),
    "response_model": ("ai.response.model",),
    "input_tokens": ("ai.usage.inputTokens", "ai.usage.promptTokens"),
    "output_tokens": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
    "cached_tokens": ("ai.usage.cachedInputTokens",),
    "max_tokens": ("ai.settings.maxOutputTokens", "ai.settings.maxTokens"),
}


def read(span: Span) -> Step | None:
    attributes = span.attributes
    operation = str(attributes[MARK]).rpartition(".")[2]
    model = str(attributes.get("ai.model.id", span.name))
    if operation in ("doGenerate", "doStream"):
        step = Step(StepKind.MODEL, model, span.trace_id, operation="chat")
        _read_model(attributes, step)
    elif operation == "doEmbed":
        step = Step(StepKind.MODEL, model, operation="embeddings")
    elif operation == "toolCall":
        step = Step(StepKind.TOOL, str(attributes.get("ai.toolCall.name", span.name)))
        payloads.fill(step, attributes, {"call_id": ("ai.toolCall.id",)})
        arguments = first(attributes, "ai.toolCall.args", "ai.toolCall.input")
        result = first(attributes, "ai.toolCall.result", "ai.toolCall.output")
        text = payloads.parsed(result)
        payloads.set_call(step, arguments, text if isinstance(text, str) else result)
    elif operation in _AGENTS:
        step = Step(StepKind.AGENT, str(attributes.get("ai.telemetry.functionId", operation)))
    else:
        return None
    payloads.fill(step, attributes, _COMMON)
    return step


def _read_model(attributes: Attributes, step: Step) -> None:
    payloads.fill(step, attributes, _MODEL)
    step.finish_reason = finish_reason(attributes.get("ai.response.finishReason"))
    payloads.set_input(step, attributes.get("ai.prompt.messages"))
    payloads.set_tools(step, attributes.get("ai.prompt.tools"))
    text = first(attributes, "ai.response.text", "ai.response.object")
    calls = attributes.get("ai.response.toolCalls")
    if calls is not None and objects(calls) is None:
        step.partial = True
    elif text is not None or calls is not None:
        payloads.set_reply(step, [{"role": "assistant", "content": text, "tool_calls": calls}])
