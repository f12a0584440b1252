"""The attributes by which a model's span refers to an earlier one, in place of repeating it."""

from typing import Any

from agentotel.formats.spans.span import Attributes
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.continuation import Continuation, Reuse
from agentotel.model.step import Step

_REUSE_ATTRIBUTES = {
    names.INPUT_MESSAGES: names.EARLIER_MESSAGES,
    names.TOOL_DEFINITIONS: names.EARLIER_TOOLS,
}


def write(span_id: str, reuses: dict[str, list[Reuse]]) -> Attributes:
    """`reuses` is keyed by the attribute whose list was shortened."""
    attributes: Attributes = {names.EARLIER_SPAN: span_id}
    for name, stretches in reuses.items():
        attributes[_REUSE_ATTRIBUTES[name]] = jsontext.dump(list(map(list, stretches)))
    return attributes


def read(attributes: Attributes, step: Step) -> None:
    """Sets a shortened list aside, so that nothing takes it for the whole."""
    if attributes.keys().isdisjoint(_REUSE_ATTRIBUTES.values()):
        return
    reused_messages = _reuses(attributes.get(names.EARLIER_MESSAGES, []))
    reused_tools = _reuses(attributes.get(names.EARLIER_TOOLS, []))
    if reused_messages is None or reused_tools is None:
        step.input_messages = step.tools = None
        step.partial = step.cut = True
        return
    span_id = str(attributes.get(names.EARLIER_SPAN, ""))
    step.continues = Continuation(
        span_id, step.input_messages, reused_messages, step.tools, reused_tools
    )
    if reused_messages:
        step.input_messages = None
    if reused_tools:
        step.tools = None


def _reuses(value: Any) -> list[Reuse] | None:
    listed = jsontext.parse(value) if isinstance(value, str) else value
    if not isinstance(listed, list):
        return None
    reuses = []
    for stretch in listed:
        match stretch:
            case [int(position), int(start), int(length)]:
                reuses.append(Reuse(position, start, length))
            case _:
                return None
    return reuses
