"""What a provider's integration supplies: how to read its requests and responses, as JSON."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

from agentotel.integration.events import EventSplitter
from agentotel.model.messages import Message
from agentotel.model.step import Step

Json = dict[str, Any]
T = TypeVar("T")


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
    """`chat`, `text_completion`, `generate_content` or `embeddings`."""
    read_request: Callable[[Step, Json], None]
    read_response: Callable[[Step, Json], None]
    """A stream that is left before this can set `finish_reason` counts as cancelled."""
    assembler: Callable[[], Assembler] | None = None
    splitter: Callable[[], EventSplitter] = EventSplitter
    last_event: bytes = b""
    """What a stream's last event always contains. Those before it can then be read in bulk."""


def pick(kind: type[T], value: Any, *path: str) -> T | None:
    """What is at `path`, if it has this type. Clients have unset markers, and servers send null."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, kind):
        return value
    return cast(T, float(value)) if kind is float and type(value) is int else None


def pick_objects(value: Any, *path: str) -> list[Json]:
    """The objects in the list at `path`."""
    items = pick(object, value, *path)
    return [i for i in items if isinstance(i, dict)] if isinstance(items, (list, tuple)) else []


def tool_result(call_id: str, text: str, media: tuple[str, ...], raw: Any, failed: bool) -> Message:
    """A tool's result, of which `text` and `media` were read from `raw`."""
    if media and not text:
        # Otherwise every screenshot would be the same result, and taking three would be a loop.
        text = f"[media {zlib.crc32(ascii(raw).encode())}]"
    return Message("tool", text, call_id=call_id, failed=failed, media=media)
