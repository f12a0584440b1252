"""The calls of a model whose client we do not trace."""

from collections.abc import AsyncGenerator
from functools import partial
from typing import Any

from agentotel.integration import (
    Message,
    ModelTurn,
    Step,
    ToolCall,
    finish_reason,
    named_arguments,
    read_tool,
)

_ROLES = {"SystemMessage": "system", "UserMessage": "user", "AssistantMessage": "assistant"}


async def create(wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
    turn = ModelTurn()
    result = await wrapped(*args, **kwargs)
    turn.record(type(client).__name__, partial(_read, args, kwargs, result))
    return result


async def create_stream(wrapped: Any, client: Any, args: Any, kwargs: Any) -> AsyncGenerator[Any]:
    turn = ModelTurn()
    chunks = wrapped(*args, **kwargs)
    try:
        async for chunk in chunks:
            if not isinstance(chunk, str):
                turn.record(type(client).__name__, partial(_read, args, kwargs, chunk))
            yield chunk
    finally:
        if close := getattr(chunks, "aclose", None):  # A client may return a plain iterator.
            await close()


def _read(args: Any, kwargs: Any, result: Any, step: Step) -> None:
    given = named_arguments("messages", args, kwargs)
    step.input_messages = [read for message in given["messages"] for read in _messages(message)]
    step.tools = [read_tool(getattr(tool, "schema", tool)) for tool in given.get("tools", ())]
    step.reply = _message("assistant", result.content)
    step.finish_reason = (
        "tool_calls" if step.reply.tool_calls else finish_reason(result.finish_reason)
    )
    if not result.cached:
        step.input_tokens = result.usage.prompt_tokens
        step.output_tokens = result.usage.completion_tokens


def _messages(message: Any) -> list[Message]:
    if message.type in _ROLES:
        return [_message(_ROLES[message.type], message.content)]
    return [
        Message("tool", result.content, call_id=result.call_id, failed=bool(result.is_error))
        for result in message.content
    ]


def _message(role: str, content: str | list[Any]) -> Message:
    if isinstance(content, str):
        return Message(role, content)
    if role == "assistant":
        calls = tuple(ToolCall.of(call.id, call.name, call.arguments) for call in content)
        return Message(role, "", calls)
    text = "\n".join(part for part in content if isinstance(part, str))
    return Message(
        role, text, media=tuple("image" for part in content if not isinstance(part, str))
    )
