"""The calls of a model whose client we do not trace."""

from typing import Any

from agentotel.integration import (
    Message,
    ModelTurn,
    Step,
    ToolCall,
    ToolSpec,
    named_arguments,
    read_changed,
    read_tool,
)

_MEDIA = ("image", "audio", "video", "document")


async def ask(parameters: str, wrapped: Any, agent: Any, args: Any, kwargs: Any) -> Any:
    def read(step: Step) -> None:
        given = named_arguments(parameters, args, kwargs)
        step.name = agent.llm.metadata.model_name
        tools = given.get("tools")
        llm = None if tools is None else agent.llm  # A ReAct agent's calls are in its text.
        step.input_messages = [_message(llm, message) for message in given["chat"]]
        step.tools = read_tools(tools or ())
        step.reply = _message(llm, response.message)

    turn = ModelTurn()
    response = await wrapped(*args, **kwargs)
    turn.record("", read)
    return response


def read_tools(tools: Any) -> list[ToolSpec]:
    """Pydantic builds a tool's schema anew each time that it is asked."""
    return read_changed([tool.metadata for tool in tools], _fields_of, _read_definition)


def _fields_of(about: Any) -> list[Any]:
    return [about.name, about.description, id(about.fn_schema)]


def _read_definition(about: Any) -> ToolSpec:
    return read_tool(about.to_openai_tool(True))


def _message(llm: Any, message: Any) -> Message:
    from llama_index.core.llms import ChatResponse

    role = message.role.value
    calls = []
    if llm is not None and role == "assistant":
        # Each provider keeps calls in a form of its own, which only its class can read.
        calls = llm.get_tool_calls_from_response(
            ChatResponse(message=message), error_on_no_tool_call=False
        )
    return Message(
        role,
        message.content or "",
        tuple(ToolCall.of(call.tool_id, call.tool_name, call.tool_kwargs) for call in calls),
        call_id=message.additional_kwargs.get("tool_call_id", ""),
        media=tuple(block.block_type for block in message.blocks if block.block_type in _MEDIA),
    )
