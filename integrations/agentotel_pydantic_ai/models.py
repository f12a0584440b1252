"""Reads Pydantic AI's requests and responses, which are the same for every provider."""

from itertools import chain
from typing import Any

from agentotel.integration import (
    Call,
    LiveStep,
    Message,
    ToolCall,
    ToolSpec,
    finish_reason,
    read_changed,
    read_tool,
    tool_result,
)

_UNREAD = dict.fromkeys(("timestamp", "metadata", "provider_details"))


class ModelCall(Call):
    """A model call, whose request is read last because other capabilities may still change it."""

    def __init__(self, live: LiveStep, request: Any) -> None:
        super().__init__(live)
        self._request = request

    def returned(self, response: Any) -> None:
        step = self.step
        step.reply = _read_reply(response)
        step.response_model = response.model_name
        step.response_id = response.provider_response_id
        step.finish_reason = finish_reason(response.finish_reason)
        usage = response.usage
        if not step.billed_apart and (usage.input_tokens or usage.output_tokens):
            step.input_tokens = usage.input_tokens
            step.output_tokens = usage.output_tokens
            step.cached_tokens = usage.cache_read_tokens or None
            step.cache_write_tokens = usage.cache_write_tokens or None

    def ending(self, error: BaseException | None) -> BaseException | None:
        step = self.step
        history = self._request.messages
        parameters = self._request.model_request_parameters
        offered = [*parameters.function_tools, *parameters.output_tools]
        step.tools = list(map(_read_definition, offered))
        instructions = parameters.instruction_parts or ()
        step.input_messages = [Message("system", part.content) for part in instructions]
        step.input_messages += read_history(history)
        kinds = {part.part_kind for entry in history for part in entry.parts}
        if parameters.native_tools or "compaction" in kinds:
            step.remote_history = True
        settings = self._request.model_settings or {}
        step.temperature = settings.get("temperature")
        step.top_p = settings.get("top_p")
        step.max_tokens = settings.get("max_tokens")
        return error


def _read_definition(tool: Any) -> ToolSpec:
    schema = tool.parameters_json_schema
    return read_tool({"name": tool.name, "description": tool.description, "parameters": schema})


def read_history(history: Any) -> list[Message]:
    return list(chain(*read_changed(history, _fields_of, _read_entry)))


def _fields_of(entry: Any) -> list[Any]:
    return [vars(part) | _UNREAD for part in entry.parts]


def _read_entry(entry: Any) -> list[Message]:
    if entry.kind == "response":
        return [_read_reply(entry)]
    return list(filter(None, map(_read_request_part, entry.parts)))


def _read_reply(response: Any) -> Message:
    calls = [ToolCall.of(c.tool_call_id, c.tool_name, c.args) for c in response.tool_calls]
    text = response.text or ""
    return Message("assistant", text, tuple(calls), reasoning=response.thinking or "")


def _read_request_part(part: Any) -> Message | None:
    match part.part_kind:
        case "user-prompt":
            return _read_prompt(part.content)
        case "tool-return":
            failed = part.outcome != "success"
            media = tuple(file.kind for file in part.files)
            return tool_result(part.tool_call_id, part.model_response_str(), media, media, failed)
        case "retry-prompt" if part.tool_name:
            return Message("tool", part.model_response(), call_id=part.tool_call_id, failed=True)
        case "retry-prompt" | "retry-feedback":
            return Message("system", part.model_response())  # The user did not say this.
    # The other parts are system prompts, and the framework's own notes to the model.
    text = getattr(part, "content", None) or getattr(part, "text", None)
    return Message("system", text) if isinstance(text, str) else None


def _read_prompt(content: Any) -> Message:
    if isinstance(content, str):
        return Message("user", content)
    texts = []
    media = []
    for item in content:
        text = getattr(item, "content", item)
        if isinstance(text, str):
            texts.append(text)
        elif item.kind != "cache-point":
            media.append(item.kind)
    return Message("user", "\n".join(texts), media=tuple(media))
