"""What a provider's integration supplies: how to read its requests and responses, as JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from agentotel.formats.fields import Json
from agentotel.integration.events import EventSplitter
from agentotel.model.step import Step


class Assembler(Protocol):
    """Puts the events of one stream together."""

    def add(self, event: Json) -> bool:
        """Returns whether this is the stream's last event."""

    def body(self) -> Json:
        """What has come so far, in the form of a response that was not streamed."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """One API of a provider. Its readers fill in the step, and leave what they read unchanged."""

    operation: str
    """`chat`, `text_completion`, `generate_content`, `embeddings` or `compact`."""
    read_request: Callable[[Step, Json], None]
    read_response: Callable[[Step, Json], None]
    """A stream that is left before this can set `finish_reason` counts as cancelled."""
    assembler: Callable[[], Assembler] | None = None
    splitter: Callable[[], EventSplitter] = EventSplitter
    last_event: bytes = b""
    """What a stream's last event always contains. Those before it can then be read in bulk."""
