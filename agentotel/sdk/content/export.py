"""Content on its way out of the process: redacted, with credentials masked, and capped."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from agentotel.formats.spans import conventional, steps
from agentotel.formats.spans.span import Attributes
from agentotel.model import attributes as names
from agentotel.model.cache import Memo
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.step import Step
from agentotel.sdk.content import private_tools as privacy
from agentotel.sdk.content.capping import cap
from agentotel.sdk.content.histories import WrittenHistories, list_attributes
from agentotel.sdk.content.masking import Redactor, mask

_Piece = TypeVar("_Piece", Message, ToolSpec)


class _Masked(NamedTuple):
    text: str
    changed: bool
    original: object
    """Held so that no other tool definition, which cannot be hashed, comes by its id."""


_masked: Memo[Hashable, _Masked] = Memo()


def exportable(
    step: Step,
    redact: Redactor | None,
    private_tools: set[str],
    histories: WrittenHistories | None = None,
) -> Attributes:
    """A step's content attributes, marked as partial when anything had to change.

    With `histories`, a long history leaves out what one of those has already carried.
    """
    attributes: Attributes = {}
    if private_tools and step.is_chat:
        step, whole = privacy.withhold(step), step
        if step != whole:
            attributes[names.PARTIAL] = True
    for name, text in steps.new_content(step).items():
        attributes[name] = clean(text, redact)
        if attributes[name] != text:
            attributes[names.PARTIAL] = True
    _add_repeated(step, attributes, redact, histories)
    # These are made from the masked text, because masking goes by keys that they leave out.
    for name, text in conventional.forms_of(step.kind, attributes).items():
        attributes[name] = cap(text)
    return attributes


def _add_repeated(
    step: Step, attributes: Attributes, redact: Redactor | None, histories: WrittenHistories | None
) -> None:
    if step.spec is not None:
        (text,) = _texts([step.spec], [id(step.spec)], steps.tool_text, attributes, redact)
        attributes[names.TOOL_DEFINITION] = cap(text)
        if attributes[names.TOOL_DEFINITION] is not text:
            attributes[names.PARTIAL] = True
    lists = {}
    if (messages := step.input_messages) is not None:
        texts = _texts(messages, messages, steps.message_text, attributes, redact)
        lists[names.INPUT_MESSAGES] = texts
    if (tools := step.tools) is not None:
        texts = _texts(tools, map(id, tools), steps.tool_text, attributes, redact)
        lists[names.TOOL_DEFINITIONS] = texts
    if lists:
        attributes |= histories.write(step, lists) if histories else list_attributes(lists)


def _texts(
    pieces: list[_Piece],
    keys: Iterable[Hashable],
    write: Callable[[_Piece], str],
    attributes: Attributes,
    redact: Redactor | None,
) -> list[str]:
    """Returns the masked text of each piece, and marks the attributes if masking changed any."""
    texts = []
    for piece, key in zip(pieces, keys):  # noqa: B905  The keys are made from the pieces.
        # A hook may answer differently from one call to the next, so it sees everything every time.
        known = (None if redact else _masked.get(key)) or _mask(key, piece, write, redact)
        if known.changed:
            attributes[names.PARTIAL] = True
        texts.append(known.text)
    return texts


def _mask(
    key: Hashable, piece: _Piece, write: Callable[[_Piece], str], redact: Redactor | None
) -> _Masked:
    text = write(piece)
    masked = mask(text, redact)
    known = _Masked(masked, masked != text, piece)
    return known if redact else _masked.keep(key, known, len(text) + len(masked))


def clean(text: str, redact: Redactor | None) -> str:
    return cap(mask(text, redact))
