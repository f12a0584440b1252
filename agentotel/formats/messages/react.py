"""ReAct prompts, in which the model writes `Action:` and is sent `Observation:` as plain text."""

from collections.abc import Callable

from agentotel.model.cache import Memo
from agentotel.model.messages import Message, ToolCall
from agentotel.model.step import Step

Parser = Callable[[str], ToolCall | str]
"""A framework's own parser returns the call or the answer in a reply, or raises an exception."""
_OBSERVATION = "Observation:"
# Parsers that repair JSON are slow, and each call repeats all the earlier replies.
_earlier_replies: Memo[tuple[Parser, Message], list[Message]] = Memo()


def rewrite(step: Step, parse: Parser) -> None:
    """Turns the actions and observations of a model call into tool calls and their results.

    Pass an equal `parse` for each call, so that the earlier replies are not parsed again.
    """
    if step.input_messages is not None:
        step.input_messages = _read_history(step.input_messages, parse)
    if step.reply is not None:
        step.reply = _read_reply(step.reply, parse)


def _read_history(messages: list[Message], parse: Parser) -> list[Message]:
    history: list[Message] = []
    for message in messages:
        follows_call = history and history[-1].tool_calls
        if message.role == "assistant":
            history += _recall_earlier_reply(message, parse)
        elif follows_call and message.text.startswith(_OBSERVATION):
            result = message.text.removeprefix(_OBSERVATION).strip()
            history.append(message._replace(role="tool", text=result))
        else:
            history.append(message)
    return history


def _recall_earlier_reply(message: Message, parse: Parser) -> list[Message]:
    key = parse, message
    if known := _earlier_replies.get(key):
        return known
    size = 3 * (len(message.text) + len(message.reasoning))
    return _earlier_replies.keep(key, _read_earlier_reply(message, parse), size)


def _read_earlier_reply(message: Message, parse: Parser) -> list[Message]:
    """A framework may append the observation to the reply, or keep a whole turn in one message."""
    action, found, result = message.text.rpartition(f"\n{_OBSERVATION}")
    if not found:
        return [_read_reply(message, parse)]
    reply = _read_reply(message._replace(text=action), parse)
    if not reply.tool_calls or "\nAnswer:" in result:
        return [message]
    return [reply, Message("tool", result.strip())]


def _read_reply(reply: Message, parse: Parser) -> Message:
    try:
        parsed = parse(reply.text)
    except Exception:  # The framework asks the model again.
        return reply
    reasoning = f"{reply.reasoning}\n{reply.text}".strip()
    if isinstance(parsed, ToolCall):
        return Message("assistant", tool_calls=(parsed,), reasoning=reasoning)
    return Message("assistant", parsed, reasoning=reasoning)
