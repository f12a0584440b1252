"""What a model is sent and what it replies, whichever provider carries it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from agentotel.model import jsontext

Effect = Literal["read", "write"]


class ToolCall(NamedTuple):
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: str
    """A compact JSON object, or exactly what the model wrote when that is not one."""
    namespace: str = ""
    """The group that the tool is in. Two groups may each have a tool of one name."""

    @classmethod
    def of(cls, id: str | None, name: str | None, arguments: Any, namespace: str = "") -> Self:
        """Build a call from arguments given as JSON text or as a dictionary."""
        if arguments is None or arguments == "":
            arguments = {}
        parsed = jsontext.parse(arguments) if isinstance(arguments, str) else arguments
        text = jsontext.as_text(parsed if isinstance(parsed, dict) else arguments)
        return cls(str(id or ""), str(name or ""), text, namespace)


class Message(NamedTuple):
    role: str
    """`system`, `user`, `assistant` or `tool`."""
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    """For a tool's result, the call that it answers."""
    failed: bool = False
    """For a tool's result, whether it was flagged as an error."""
    name: str = ""
    """The speaker, where several agents share a conversation."""
    media: tuple[str, ...] = ()
    """Type and size of each part that is not text, such as `image/png, 48213 bytes`."""
    reasoning: str = ""


def reply_key(reply: Message) -> Hashable:
    """Recognises a reply when it comes back as history, however the application copied it."""
    if reply.tool_calls:
        return tuple([(call.id, call.name) for call in reply.tool_calls])
    return reply.text.strip()


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """What is declared about a tool."""

    name: str
    description: str = ""
    parameters: dict[str, Any] | None = None
    """JSON Schema of the arguments."""
    returns: dict[str, Any] | None = None
    """JSON Schema of the result."""
    effect: Effect | None = None
    requires: tuple[str, ...] = ()
    """Tools that must have succeeded before this one is called."""
    namespace: str = ""
