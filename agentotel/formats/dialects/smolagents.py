"""OpenInference's spans for smolagents, which show the agent's memory in place of the request."""

from agentotel.formats.dialects import payloads
from agentotel.formats.fields import pick
from agentotel.formats.messages import smolagents as memory
from agentotel.formats.spans.span import Span
from agentotel.model.step import Step, StepKind

SCOPE = "openinference.instrumentation.smolagents"
_CODE_OPENINGS = ("<code>", "```py")


def amend(span: Span, step: Step) -> Step | None:
    """Corrects the step that the general reader of OpenInference made of the span."""
    given = payloads.parsed(span.attributes.get("input.value"))
    if step.kind is StepKind.AGENT:
        step.name = step.name.removesuffix(".run")
        payloads.set_call(step, pick(str, given, "task"), span.attributes.get("output.value"))
    elif step.kind is StepKind.TOOL:
        if step.name == memory.FINAL_ANSWER:
            return None  # Its result is the model's own text, and the agent's span has it too.
        _read_arguments(span, step, given)
    elif step.is_chat:
        _read_chat(step)
    return step


def _read_arguments(span: Span, step: Step, given: object) -> None:
    named = pick(dict, given, "kwargs")
    if named is None:
        return
    parameters = payloads.parsed(span.attributes.get("tool.parameters"))
    names = list(parameters) if isinstance(parameters, dict) else []
    positional = pick(list, given, "args") or []
    arguments = dict(zip(names, positional, strict=False)) | named
    is_whole = len(positional) <= len(names)
    payloads.set_call(step, arguments if is_whole else None, step.output)


def _read_chat(step: Step) -> None:
    if step.input_messages is not None:
        step.input_messages = memory.read_history(step.input_messages)
    if step.reply is None:
        return
    step.reply = memory.read_reply(step.reply)
    if not step.tools and any(opening in step.reply.text for opening in _CODE_OPENINGS):
        memory.mark_as_code(step)
