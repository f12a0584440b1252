"""Model calls. Whatever the provider, ADK keeps requests and responses in Gemini's form."""

from functools import partial
from typing import Any

from agentotel.integration import (
    Call,
    Json,
    LiveStep,
    Message,
    Step,
    framework_model_step,
    guard,
    is_on,
    record_provider_error,
    start,
    traced_async_generator,
)
from agentotel_google_genai import generate

_RELAY_MARKERS = ("<<<BEGIN_QUOTED_AGENT_CONTENT>>>", "<<<BEGIN_SYSTEM_INSTRUCTION>>>")


def call(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Traces the model's own responses, before any callback can replace them or their error."""
    with guard:
        responses, context, request, *others = args
        if is_on() and not context.run_config.support_cfc:  # That is a whole live session.
            traced = traced_async_generator(lambda: responses, partial(_begin, request))
            args = (traced(), context, request, *others)
    return wrapped(*args, **kwargs)


def _begin(request: Any) -> Call | None:
    with guard:
        # LiteLLM's names begin with the provider, and Vertex AI's may be paths.
        provider, _, name = (request.model or "").partition("/")
        if not name or provider in ("models", "projects"):
            name = request.model or ""
            provider = "gcp.gemini" if "gemini" in name else "unknown"
        step = framework_model_step(name, provider)
        if step is None:
            return None
        with guard:
            _read_request(step, request)
        if live := start(step):
            return _ModelCall(live)
    return None


def _read_request(step: Step, request: Any) -> None:
    config = request.config
    body: Json = {
        "contents": list(map(plain_content, request.contents)),
        "tools": list(map(plain, config.tools or ())),
        "generationConfig": {
            "temperature": config.temperature,
            "topP": config.top_p,
            "maxOutputTokens": config.max_output_tokens,
        },
    }
    if isinstance(config.system_instruction, str):
        body["systemInstruction"] = {"parts": [{"text": config.system_instruction}]}
    generate.read_request(step, body)
    step.input_messages = list(map(_with_true_role, step.input_messages or ()))
    if request.previous_interaction_id:
        step.remote_history = True


def plain(value: Any) -> Json:
    """Returns one of Gemini's objects with the keys that its API has."""
    dumped: Json = value.model_dump(by_alias=True, exclude_none=True, warnings=False)
    return dumped


def plain_content(content: Any) -> Json:
    """Returns a content with only those ids of calls that the model gave."""
    dumped = plain(content)
    for part in dumped.get("parts", ()):
        if call := part.get("functionCall") or part.get("functionResponse"):
            call["id"] = own_id(call.get("id"))
    return dumped


def own_id(call_id: str | None) -> str | None:
    """Where the model gave no id, ADK makes one up, and removes it again from later requests."""
    return None if call_id is None or call_id.startswith("adk-") else call_id


def _with_true_role(message: Message) -> Message:
    """ADK sends other agents' turns and some instructions as the user's. They are no consent."""
    if message.role == "user" and any(marker in message.text for marker in _RELAY_MARKERS):
        return message._replace(role="system")
    return message


class _ModelCall(Call):
    """A model call, which ends at its whole reply since ADK runs the tools before it reads on."""

    def __init__(self, live: LiveStep) -> None:
        super().__init__(live)
        self._chunks = generate.Chunks()

    def yielded(self, response: Any) -> None:
        if response.partial or self.live.ended:
            return
        step = self.step
        chunk = plain(response)
        if response.content:
            chunk["content"] = plain_content(response.content)
        if response.finish_reason:
            chunk["finishReason"] = response.finish_reason.value
        elif response.error_code:
            record_provider_error(step, f"{response.error_code} {response.error_message}")
        # ADK's response has the fields of both a Gemini response and its candidate.
        self._chunks.add(chunk | {"candidates": [chunk]})
        generate.read_response(step, self._chunks.body())
        if step.finish_reason or step.error or (step.reply and step.reply.tool_calls):
            self.live.end()
