"""The request and the answer in a graph's state, which can hold anything."""

from typing import Any

from agentotel.integration import pick
from agentotel_langchain.messages import read_message, role_of


def request_in(input: Any) -> Any:
    """The user's last message, the value that resumes the graph, or else the whole input."""
    message = _last_message(input)
    if message is not None and role_of(message) == "user":
        return read_message(message).text
    return input.resume if is_command(input) else input


def answer_in(state: Any, with_results: bool) -> Any:
    """What a model or a tool said last. Rules would take the words of code for a model's."""
    message = _last_message(state)
    if message is None:
        return None
    if role_of(message) == "tool":
        structured = pick(object, state, "structured_response")
        if structured is not None and type(structured).__name__ in (message.name, "dict"):
            given = getattr(structured, "model_fields_set", None)
            return structured if given is None else {k: getattr(structured, k) for k in given}
        return read_message(message).text if with_results else None
    from_model = message.response_metadata or str(message.id).startswith(("lc_run", "run-"))
    return read_message(message).text or None if from_model else None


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
