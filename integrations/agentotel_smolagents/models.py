"""The calls of a model whose client we do not trace."""

from collections.abc import Generator
from functools import partial
from typing import Any

from agentotel.integration import Message, ModelTurn, Step, ToolCall, read_chat_content, read_tool


def generate(wrapped: Any, model: Any, args: Any, kwargs: Any) -> Any:
    turn = ModelTurn()
    reply = wrapped(*args, **kwargs)
    turn.record(_name_of(model), partial(_read, kwargs, reply))
    return reply


def stream(wrapped: Any, model: Any, args: Any, kwargs: Any) -> Generator[Any]:
    from smolagents.models import agglomerate_stream_deltas

    turn = ModelTurn()
    deltas = []
    for delta in wrapped(*args, **kwargs):
        deltas.append(delta)
        yield delta
    turn.record(_name_of(model), lambda s: _read(kwargs, agglomerate_stream_deltas(deltas), s))


def _name_of(model: Any) -> str:
    return str(getattr(model, "model_id", None) or type(model).__name__)


def _read(options: dict[str, Any], reply: Any, step: Step) -> None:
    from smolagents.models import get_tool_json_schema

    step.input_messages = []  # The agent's step fills these in from its memory.
    offered = options.get("tools_to_call_from") or ()
    step.tools = [read_tool(get_tool_json_schema(tool)) for tool in offered]
    calls = tuple(
        ToolCall.of(call.id, call.function.name, call.function.arguments)
        for call in reply.tool_calls or ()
    )
    step.reply = Message("assistant", read_chat_content(reply.content)[0], calls)
    if reply.token_usage and reply.token_usage.input_tokens:
        step.input_tokens = reply.token_usage.input_tokens
        step.output_tokens = reply.token_usage.output_tokens
