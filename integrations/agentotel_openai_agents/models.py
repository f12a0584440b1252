"""Model calls that the OpenAI integration does not see, such as LiteLLM's or a custom model's.

Whatever is behind it, the SDK's `Model` takes and gives the Responses API's items.
"""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any
from weakref import WeakSet

from agentotel.integration import (
    Call,
    Json,
    Patches,
    Step,
    StepKind,
    await_call,
    enclosing,
    guard,
    named_arguments,
    responses_items,
    start_call,
    traced_async_generator,
)
from agentotel_openai import responses

_PARAMETERS = "system_instructions input model_settings tools output_schema handoffs"


def apply(patches: Patches) -> None:
    patches.wrap("agents.run_internal.run_loop", "get_model", partial(_choose, patches, WeakSet()))


def _choose(
    patches: Patches, hooked: WeakSet[type], wrapped: Any, _: Any, args: Any, kwargs: Any
) -> Any:
    """Applications define models of their own, so each class is wrapped when it is first used."""
    model = wrapped(*args, **kwargs)
    with guard:
        kind: Any = type(model)
        if kind not in hooked and not _is_traced_by_client(model):
            hooked.add(kind)
            patches.wrap(kind, "get_response", _respond)
            patches.wrap(kind, "stream_response", _stream)
    return model


def _is_traced_by_client(model: Any) -> bool:
    """The client's integration knows more, such as the server and why a completion stopped."""
    from agents import OpenAIChatCompletionsModel, OpenAIResponsesModel, OpenAIResponsesWSModel
    from openai._base_client import AsyncAPIClient

    return (
        isinstance(model, OpenAIChatCompletionsModel | OpenAIResponsesModel)
        and not isinstance(model, OpenAIResponsesWSModel)
        and hasattr(AsyncAPIClient.request, "__wrapped__")
    )


def _model_step(model: Any, args: Any, kwargs: Any) -> Step | None:
    outer = enclosing()
    if (outer and outer.step.is_chat and not outer.ended) or _is_traced_by_client(model):
        return None
    call, name = named_arguments(_PARAMETERS, args, kwargs), getattr(model, "model", None)
    step = Step(StepKind.MODEL, name if isinstance(name, str) else type(model).__name__)
    step.operation = "chat"
    step.billed_apart = []  # A traced client inside the model adds the provider's own counts.
    step.provider = "openai" if type(model).__name__.startswith("OpenAI") else "unknown"
    history, settings = call["input"], call["model_settings"]
    request = {
        "instructions": call["system_instructions"],
        "input": history if isinstance(history, str) else list(map(plain, history)),
        "tools": [*map(_tool, call["tools"]), *map(_handoff, call["handoffs"])],
        "previous_response_id": call.get("previous_response_id"),
        "conversation": call.get("conversation_id"),
        "prompt": call.get("prompt"),
    }
    sampling = {key: getattr(settings, key) for key in ("temperature", "top_p", "max_tokens")}
    responses.read_request(step, request | sampling)
    return step


def plain(item: Any) -> Any:
    return item if isinstance(item, dict) else item.model_dump(exclude_none=True, warnings=False)


def _tool(tool: Any) -> Json:
    if hasattr(tool, "params_json_schema"):
        function = _function(tool.name, tool.description, tool.params_json_schema)
        return function | {"namespace": getattr(tool, "_tool_namespace", None)}
    is_custom = hasattr(tool, "on_invoke_tool") and tool.name not in responses_items.BUILT_IN
    return {"type": "custom", "name": tool.name} if is_custom else {"type": tool.name}


def _handoff(handoff: Any) -> Json:
    return _function(handoff.tool_name, handoff.tool_description, handoff.input_json_schema)


def _function(name: str, description: str, parameters: Json) -> Json:
    return {"type": "function", "name": name, "description": description, "parameters": parameters}


async def _respond(wrapped: Any, model: Any, args: Any, kwargs: Any) -> Any:
    call = start_call(lambda: _model_step(model, args, kwargs), _read)
    return await await_call(call, wrapped, args, kwargs)


def _read(step: Step, response: Any) -> None:
    usage = response.usage
    counts = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "input_tokens_details": plain(usage.input_tokens_details),
        "output_tokens_details": plain(usage.output_tokens_details),
    }
    body = {"id": response.response_id, "output": list(map(plain, response.output))}
    reported = usage.input_tokens or usage.output_tokens  # The SDK puts zero for none.
    responses.read_response(step, body | {"usage": counts} if reported else body)


def _stream(wrapped: Any, model: Any, args: Any, kwargs: Any) -> Any:
    def begin() -> Call | None:
        call = start_call(lambda: _model_step(model, args, kwargs))
        return _Stream(call.live) if call else None

    async def generate() -> AsyncIterator[Any]:
        """A custom model may return an iterator that is not a generator."""
        events = aiter(wrapped(*args, **kwargs))
        try:
            async for event in events:
                yield event
        finally:
            if close := getattr(events, "aclose", None):
                await close()

    return traced_async_generator(generate, begin)()


class _Stream(Call):
    def yielded(self, item: Any) -> None:
        if getattr(item, "type", None) in responses.LAST_EVENTS:
            _read_last_event(self.step, item)
            self.live.end()


def _read_last_event(step: Step, event: Any) -> None:
    if event.type in ("response.failed", "error"):
        step.error = "provider_error"
        return
    responses.read_response(step, plain(event.response))
    if step.response_id == "__fake_id__":  # What the SDK puts where a provider has no id.
        step.response_id = None
