"""Leaves out the values that a length limit or a backend has cut, since a part can mislead."""

from dataclasses import replace

from agentotel.formats.dialects import payloads
from agentotel.formats.spans import steps
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model import attributes as names
from agentotel.model.step import Step, StepKind

_SPAN_ID_LENGTH = 16
_NAMES = {*steps.NAME_ATTRIBUTE.values(), names.TOOL_CALL_ID, names.POLICY_APPROVES}
# A cut at a count of bytes ends up to this much earlier, so that no character is split.
_SPLIT_CHARACTER_BYTES = 3


def whole_part(span: Span) -> Span:
    """Return a span of ours without its cut values, or the span itself if it has none."""
    attributes = span.attributes
    cut = _cut_content(attributes)
    run_id = attributes.get(names.RUN_ID)
    if isinstance(run_id, str) and len(run_id) < _SPAN_ID_LENGTH == len(span.span_id):
        cut += [names.RUN_ID]
    if not cut:
        return span
    limit = max(len(attributes[name]) for name in cut)
    whole = {name: value for name, value in attributes.items() if name not in cut}
    for name in _NAMES:
        if isinstance(text := whole.get(name), str) and len(text) == limit:
            _mend_name(whole, name, span.name)
    if names.RUN_ID in cut:
        whole.pop(names.SEQUENCE, None)
    return replace(span, attributes=whole, dropped_attributes=span.dropped_attributes + len(cut))


def _mend_name(attributes: Attributes, name: str, span_name: str) -> None:
    """A step's own name is whole in its span's name. Any other name that may be cut is dropped."""
    start = attributes.pop(name)
    shown = span_name.partition(" ")[2]
    if name == names.TRANSFER_TARGET:
        shown = shown.removeprefix("transfer_to_")
    if shown.startswith(start):
        attributes[name] = shown
    elif name == names.POLICY_APPROVES:
        attributes.pop(names.POLICY_ALLOWED, None)


def _cut_content(attributes: Attributes) -> list[str]:
    texts = {
        name: text
        for name in steps.CONTENT_ATTRIBUTES.intersection(attributes)
        if isinstance(text := attributes[name], str)
    }
    written = attributes.get(names.CONTENT_LENGTH)
    if written is None:
        return [name for name, text in texts.items() if payloads.seems_cut(text)]
    if not texts or sum(map(len, texts.values())) == written:
        return []
    # A limit cuts the longest values, whether it counts characters or bytes.
    sizes = {name: len(text.encode(errors="replace")) for name, text in texts.items()}
    most_bytes = max(sizes.values()) - _SPLIT_CHARACTER_BYTES
    most_characters = max(map(len, texts.values()))
    return [
        name
        for name, text in texts.items()
        if len(text) == most_characters or sizes[name] >= most_bytes or payloads.is_cut(text)
    ]


def drop_cut_text(step: Step) -> None:
    """Do the same for another emitter's step, whose values can only be judged by their look."""
    if not (step.input or step.output) or step.kind in (StepKind.MODEL, StepKind.OTHER):
        return
    for field in ("input", "output"):
        if (text := getattr(step, field)) and payloads.seems_cut(text):
            step.partial = step.cut = True
            if step.kind is StepKind.AGENT:
                setattr(step, field, None)
