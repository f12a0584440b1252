"""Reads messages, and the request and answer in a graph's state, which can hold anything."""

from collections.abc import Iterable, Mapping
from typing import Any

from agentotel.integration import Message, langchain_messages, pick, read_changed, read_once

_read_once = read_once(langchain_messages.read)


def read_history(messages: Iterable[Any]) -> list[Message]:
    return read_changed(messages, _fields_of, read_message)


def _fields_of(message: Any) -> list[Any]:
    return list(map(vars(message).get, langchain_messages.FIELDS))


def read_message(message: Any) -> Message:
    # A reply comes again in the next call, and asking pydantic for a field that is missing is slow.
    fields = vars(message)
    if fields.get("tool_calls"):  # Other messages are quicker to read than to recognise.
        return _read_once(fields)[0]
    return langchain_messages.read(fields)[0]


def request_in(input: Any) -> Any:
    """The user's last message, the value that resumes the graph, or else the whole input."""
    message = _last_message(input)
    if message is not None and read_message(message).role == "user":
        return read_message(message).text
    return input.resume if is_command(input) else input


def answer_in(state: Any, with_results: bool) -> Any:
    """What a model or a tool said last. Rules would take the words of code for a model's."""
    message = _last_message(state)
    if message is None:
        return None
    if read_message(message).role == "tool":
        structured = pick(object, state, "structured_response")
        if structured is not None and type(structured).__name__ in (message.name, "dict"):
            given = getattr(structured, "model_fields_set", None)
            return structured if given is None else {k: getattr(structured, k) for k in given}
        return read_message(message).text if with_results else None
    from_model = message.response_metadata or str(message.id).startswith(("lc_run", "run-"))
    return read_message(message).text or None if from_model else None


def saved_messages(channels: Mapping[str, Any], pending_writes: Iterable[Any]) -> list[Message]:
    """The conversation in a checkpoint, with the results of calls that ended during the pause."""
    names = sorted(channels, key=lambda name: name != "messages")
    for name in names:
        value = channels[name].get() if channels[name].is_available() else None
        if messages := _messages_in(value, is_declared=name == "messages"):
            written = [value for _, channel, value in pending_writes if channel == name]
            later = [message for value in written for message in _messages_in(value, True)]
            return messages + [message for message in later if message.role == "tool"]
    return []


def is_shortened(channels: Mapping[str, Any]) -> bool:
    """Whether the saved conversation starts with a summary, or in the middle of the work."""
    from langchain_core.messages import BaseMessage

    channel = channels.get("messages")
    saved = channel.get() if channel is not None and channel.is_available() else None
    for message in saved if isinstance(saved, list) else ():
        if not isinstance(message, BaseMessage):
            return False
        if message.additional_kwargs.get("lc_source") == "summarization":
            return True
        if message.type != "system":
            return message.type == "tool" or bool(getattr(message, "tool_calls", None))
    return False


def _messages_in(value: Any, is_declared: bool) -> list[Message]:
    """Plain dictionaries and pairs are messages only under the name that says so."""
    from langchain_core.messages import BaseMessage, convert_to_messages

    values = value if isinstance(value, list) else [value]
    if not is_declared and not (
        values is value and all(isinstance(v, BaseMessage) for v in values)
    ):
        return []
    try:
        return [read_message(message) for message in convert_to_messages(values)]
    except (ValueError, NotImplementedError):
        return []


def is_command(value: Any) -> bool:
    """LangChain's tools work without LangGraph installed."""
    return (type(value).__module__, type(value).__name__) == ("langgraph.types", "Command")


def _last_message(state: Any) -> Any:
    from langchain_core.messages import convert_to_messages

    messages = state.get("messages") if isinstance(state, dict) else state
    try:
        return convert_to_messages(messages[-1:])[0] if isinstance(messages, list) else None
    except Exception:
        return None
