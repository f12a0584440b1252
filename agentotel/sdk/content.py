"""Content on its way out of the process: redacted, with credentials masked, and capped."""

from dataclasses import replace
from typing import Any

from agentotel.formats import steps
from agentotel.formats.span import Attributes
from agentotel.model import attributes as names
from agentotel.model import jsontext
from agentotel.model.messages import Message
from agentotel.model.step import Step
from agentotel.sdk.masking import MASK, Redactor, mask

MAX_VALUE_BYTES = 256 * 1024


def exportable(step: Step, redact: Redactor | None, private_tools: set[str]) -> Attributes:
    """A step's content attributes, marked as partial when anything had to change."""
    attributes: Attributes = {}
    if private_tools and step.is_chat:
        step, whole = _withhold(step, private_tools), step
        if step != whole:
            attributes[names.PARTIAL] = True
    for name, text in steps.content(step).items():
        attributes[name] = clean(text, redact)
        if attributes[name] != text:
            attributes[names.PARTIAL] = True
    return attributes


def _withhold(step: Step, private_tools: set[str]) -> Step:
    """A private tool's arguments and results are in the model's messages too."""
    public_ids: set[str] = set()

    def withhold(message: Message) -> Message:
        if message.role == "tool":
            # A result whose call is not in view may be a private tool's.
            return message if message.call_id in public_ids else message._replace(text=MASK)
        private = [call for call in message.tool_calls if call.name in private_tools]
        public_ids.update(call.id for call in message.tool_calls)
        public_ids.difference_update(call.id for call in private)
        calls = (c._replace(arguments="{}") if c in private else c for c in message.tool_calls)
        return message._replace(tool_calls=tuple(calls))

    messages = step.input_messages and list(map(withhold, step.input_messages))
    return replace(step, input_messages=messages, reply=step.reply and withhold(step.reply))


def clean(text: str, redact: Redactor | None) -> str:
    text = mask(jsontext.well_formed(text), redact)
    return _cap(text) if len(text) * 4 > MAX_VALUE_BYTES else text


def _cap(text: str) -> str:
    """JSON stays JSON: its longest strings and lists are shortened until it fits."""
    if len(text.encode()) <= MAX_VALUE_BYTES:
        return text
    value = jsontext.parse(text)
    if not isinstance(value, dict | list):
        return text.encode()[: MAX_VALUE_BYTES - 3].decode(errors="ignore") + "…"
    length = MAX_VALUE_BYTES // 2
    while (
        length and len((text := jsontext.dump(_shorten(value, length))).encode()) > MAX_VALUE_BYTES
    ):
        length //= 4
    return text if length else "[]" if isinstance(value, list) else "{}"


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
