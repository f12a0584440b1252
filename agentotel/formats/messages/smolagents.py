"""The memory of a smolagents agent, which keeps calls and results as text under its own roles."""

import ast
import re

from agentotel.model.messages import Message, ToolCall
from agentotel.model.step import WROTE_CODE, Step

FINAL_ANSWER = "final_answer"
"""The tool through which every agent answers."""
_INTERPRETER = "python_interpreter"
_ERROR = re.compile(r"(?:Call id: .*\n)?Error:\n")
_RETRY_ADVICE = "\nNow let's retry:"


def read_history(messages: list[Message]) -> list[Message]:
    """Turns the `tool-call` and `tool-response` messages into calls and results."""
    history: list[Message] = []
    for message in messages:
        if message.role == "tool-call":
            text = _take_plain_reply(history)
            history += _read_calls(text, message.text)
        elif message.role == "tool-response":
            # A step that raised is stored without its calls, so its text would match no reply.
            _take_plain_reply(history)
            calls = history[-1].tool_calls if history else ()
            history += _read_results(message, len(calls))
        else:
            history.append(message)
    return history


def read_reply(reply: Message) -> Message:
    """Returns the reply as the history will show it.

    The memory sorts calls by id, and makes ids up for calls that were written as text. So calls
    are matched with their results by order alone.
    """
    calls = [call._replace(id="") for call in sorted(reply.tool_calls)]
    return reply._replace(tool_calls=tuple(calls))


def mark_as_code(step: Step) -> None:
    """A `CodeAgent`'s reply is a program. It says nothing to the user, and its calls have spans."""
    if step.finish_reason in (None, "stop"):
        step.finish_reason = WROTE_CODE


def _take_plain_reply(history: list[Message]) -> str:
    last = history[-1] if history else None
    if last and last.role == "assistant" and not last.tool_calls:
        return history.pop().text
    return ""


def _read_calls(reply_text: str, listing: str) -> list[Message]:
    try:
        listed = ast.literal_eval(listing.partition("\n")[2])
        functions = [call["function"] for call in listed]
        calls = tuple(ToolCall.of("", call["name"], call["arguments"]) for call in functions)
    except (ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
        return []
    if [call.name for call in calls] == [_INTERPRETER] and not calls[0].arguments.startswith("{"):
        return []  # The memory's copy of a program is edited, so it would match no reply.
    return [Message("assistant", reply_text, calls)]


def _read_results(message: Message, calls: int) -> list[Message]:
    if error := _ERROR.match(message.text):
        text = message.text[error.end() :].partition(_RETRY_ADVICE)[0]
        return [Message("tool", text, failed=True)]
    text = message.text.removeprefix("Observation:\n")
    # The results of one step are joined with line breaks, which a result may have as well.
    results = text.split("\n")
    if len(results) != calls:
        results = [text] * max(calls, 1)
    return [Message("tool", result, media=message.media) for result in results]
