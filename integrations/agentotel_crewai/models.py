"""The calls of a model whose client we do not trace."""

from typing import Any

from crewai.utilities.agent_utils import extract_tool_call_info

from agentotel.integration import (
    Message,
    ModelTurn,
    Step,
    ToolCall,
    named_arguments,
    read_chat_message,
    read_tool,
)


def call(wrapped: Any, llm: Any, args: Any, kwargs: Any) -> Any:
    def read(step: Step) -> None:
        given = named_arguments("messages tools", args, kwargs)
        step.name = str(llm.model)
        messages = given["messages"]
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        step.input_messages = [read_chat_message(message) for message in messages]
        step.tools = [read_tool(tool) for tool in given.get("tools") or ()]
        step.reply = _reply(answer)

    turn = ModelTurn()
    answer = wrapped(*args, **kwargs)
    turn.record("", read)
    return answer


def _reply(answer: Any) -> Message:
    if isinstance(answer, list):
        calls = filter(None, map(extract_tool_call_info, answer))
        return Message("assistant", "", tuple(ToolCall.of(*call) for call in calls))
    if hasattr(answer, "model_dump_json"):
        return Message("assistant", answer.model_dump_json())
    return Message("assistant", str(answer))
