"""Whole request and response bodies of the providers' APIs, where an emitter exports those."""

from typing import Any

from agentotel.formats.dialects import langchain, payloads
from agentotel.formats.fields import first
from agentotel.formats.messages.parts import finish_reason
from agentotel.model.step import Step


def read_request(step: Step, value: Any) -> None:
    body = payloads.parsed(value)
    if not isinstance(body, dict):
        payloads.set_input(step, body)
        return
    read_settings(step, body)
    config = body["config"] if isinstance(body.get("config"), dict) else body
    history = first(body, "messages", "input", "contents")
    match history:
        case str():
            history = [{"role": "user", "content": history}]
        case [list() as batch]:
            history = batch
    instructions = first(config, "system", "instructions", "system_instruction")
    if isinstance(instructions, dict):
        instructions = instructions.get("parts")
    payloads.set_input(step, history, instructions)


def read_settings(step: Step, body: dict[str, Any]) -> None:
    config = body["config"] if isinstance(body.get("config"), dict) else body
    if step.tools is None:
        payloads.set_tools(step, first(config, "tools", "functions"))
    limits = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    payloads.fill(
        step, config, {"max_tokens": limits, "previous_response_id": ("previous_response_id",)}
    )
    if first(config, "conversation", "cached_content", "prompt") is not None:
        step.remote_history = True


def read_response(step: Step, value: Any) -> None:
    reason = None
    match body := payloads.parsed(value):
        case {"generations": [[{"message": dict() as message}, *_], *_]}:
            langchain.read_reply(step, message)
        case {"choices": [{"message": dict() as message} as choice, *_]}:
            payloads.set_reply(step, [message])
            reason = choice.get("finish_reason")
        case {"output": list() as items}:
            payloads.set_reply(step, items)
            details = body.get("incomplete_details")
            reason = details.get("reason") if isinstance(details, dict) else None
        case {"candidates": [{"content": dict() as message} as outer, *_]} | (
            {"content": {"parts": _} as message} as outer
        ):
            payloads.set_reply(step, [{"role": "assistant"} | message])
            reason = first(outer, "finish_reason", "finishReason")
        case {"role": _}:
            payloads.set_reply(step, [body])
            reason = first(body, "stop_reason", "finish_reason")
        case {"type": "message" | "function_call" | "reasoning"}:
            payloads.set_reply(step, [body])
        case [{"role": _} | {"type": "message" | "function_call" | "reasoning"}, *_]:
            payloads.set_reply(step, body)
    if isinstance(body, dict):
        payloads.fill(step, body, {"response_id": ("id",)})
    step.finish_reason = finish_reason(reason) or step.finish_reason
