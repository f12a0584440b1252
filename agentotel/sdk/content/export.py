"""Content on its way out of the process: redacted, with credentials masked, and capped."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from agentotel.formats.spans import conventional, steps
from agentotel.formats.spans.span import Attributes
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.cache import Memo
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import Step
from agentotel.sdk.content import private_tools as privacy
from agentotel.sdk.content.masking import Redactor, mask

MAX_VALUE_BYTES = 256 * 1024


class _Masked(NamedTuple):
    text: str
    changed: bool
    original: object
    """Held so that no other tool definition, which cannot be hashed, comes by its id."""


_masked: Memo[Hashable, _Masked] = Memo()


def exportable(step: Step, redact: Redactor | None, private_tools: set[str]) -> Attributes:
    """A step's content attributes, marked as partial when anything had to change."""
    attributes: Attributes = {}
    if private_tools and step.is_chat:
        step, whole = privacy.withhold(step), step
        if step != whole:
            attributes[names.PARTIAL] = True
    # A hook may answer differently from one call to the next, so it sees everything every time.
    read_content = steps.content if redact else steps.new_content
    for name, text in read_content(step).items():
        attributes[name] = clean(text, redact)
        if attributes[name] != text:
            attributes[names.PARTIAL] = True
    if not redact:
        _add_repeated(step, attributes)
    # These are made from the masked text, because masking goes by keys that they leave out.
    for name, text in conventional.forms_of(step.kind, attributes).items():
        attributes[name] = _cap(text)
    return attributes


def _add_repeated(step: Step, attributes: Attributes) -> None:
    def message(message: Message) -> str:
        known = _masked.get(message) or _remember(message, message, steps.message_text(message))
        if known.changed:
            attributes[names.PARTIAL] = True
        return known.text

    def tool(spec: ToolSpec) -> str:
        known = _masked.get(id(spec)) or _remember(id(spec), spec, steps.tool_text(spec))
        if known.changed:
            attributes[names.PARTIAL] = True
        return known.text

    for name, text in steps.repeated_content(step, message, tool).items():
        attributes[name] = _cap(text)
        if attributes[name] is not text:
            attributes[names.PARTIAL] = True


def _remember(key: Hashable, original: object, text: str) -> _Masked:
    masked = mask(text, None)
    return _masked.keep(key, _Masked(masked, masked != text, original), len(text) + len(masked))


def clean(text: str, redact: Redactor | None) -> str:
    return _cap(mask(text, redact))


def _cap(text: str) -> str:
    """JSON stays JSON: its longest strings and lists are shortened until it fits."""
    if len(text) * 4 <= MAX_VALUE_BYTES or len(text.encode()) <= MAX_VALUE_BYTES:
        return text
    value = jsontext.parse(text)
    if not isinstance(value, dict | list):
        return text.encode()[: MAX_VALUE_BYTES - 3].decode(errors="ignore") + "…"
    # From the shortest up, so that the work goes by the cap and not by the value's size.
    fitting, length = "[]" if isinstance(value, list) else "{}", 2
    while length < MAX_VALUE_BYTES:
        longer = jsontext.dump(_shorten(value, length))
        if len(longer.encode()) > MAX_VALUE_BYTES:
            break
        fitting, length = longer, length * 4
    return fitting


def _shorten(value: Any, length: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= max(length, 64) else value[: max(length, 64)] + "…"
    if isinstance(value, list):
        # The newest messages are at the end, and the request is at the start.
        kept = value if len(value) <= 2 * length else value[:length] + value[-length:]
        return [_shorten(item, length) for item in kept]
    if isinstance(value, dict):
        items = list(value.items())[: max(length, 8)]
        return {_shorten(key, length): _shorten(item, length) for key, item in items}
    return value
