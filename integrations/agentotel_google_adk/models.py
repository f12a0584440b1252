"""Model calls. Whatever the provider, ADK keeps requests and responses in Gemini's form."""

from functools import partial
from typing import Any

from agentotel.integration import (
    Call,
    Json,
    Message,
    Step,
    ToolSpec,
    add_uncounted_tokens,
    finish_reason,
    framework_model_step,
    gemini_messages,
    guard,
    is_on,
    read_tool,
    start,
    traced_async_generator,
)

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
    step.temperature = config.temperature
    step.top_p = config.top_p
    step.max_tokens = config.max_output_tokens
    declarations = [getattr(tool, "function_declarations", None) for tool in config.tools or ()]
    step.tools = [_read_declaration(one) for group in declarations for one in group or ()]
    # A tool without declarations, such as Google Search, runs at the provider.
    if not all(declarations) or request.previous_interaction_id:
        step.remote_history = True
    history = [message for content in request.contents for message in _read_content(content)]
    history = list(map(_with_true_role, history))
    if isinstance(config.system_instruction, str):
        history.insert(0, Message("system", config.system_instruction))
    step.input_messages = history


def _with_true_role(message: Message) -> Message:
    """ADK sends other agents' turns and some instructions as the user's. They are no consent."""
    if message.role == "user" and any(marker in message.text for marker in _RELAY_MARKERS):
        return message._replace(role="system")
    return message


def read_parameters(declaration: Any) -> Json | None:
    schema: Json | None = declaration.parameters_json_schema
    if declaration.parameters:
        converted = declaration.parameters.json_schema
        schema = converted.model_dump(mode="json", by_alias=True, exclude_none=True)
    return schema


def _read_declaration(declaration: Any) -> ToolSpec:
    fields = {"name": declaration.name, "description": declaration.description}
    return read_tool(fields | {"parameters": read_parameters(declaration)})


def _read_content(content: Any) -> list[Message]:
    return gemini_messages.read(content.model_dump(exclude_none=True, warnings=False))


class _ModelCall(Call):
    """A model call, which ends at its whole reply since ADK runs the tools before it reads on."""

    def yielded(self, response: Any) -> None:
        if response.partial or self.live.ended:
            return
        step = self.step
        step.response_model = response.model_version
        if response.content:
            reply = _read_content(response.content)[-1]
            said_before = step.reply.text if step.reply else ""
            step.reply = reply._replace(role="assistant", text=said_before + reply.text)
        if response.finish_reason:
            step.finish_reason = finish_reason(response.finish_reason.value)
        elif response.error_code:
            step.error = "provider_error"
            step.error_text = f"{response.error_code}: {response.error_message}"
        if not step.billed_apart and (usage := response.usage_metadata):
            step.input_tokens = usage.prompt_token_count
            step.output_tokens = usage.candidates_token_count
            step.cached_tokens = usage.cached_content_token_count or None
            add_uncounted_tokens(step, usage.total_token_count, usage.thoughts_token_count or 0)
        if step.finish_reason or step.error or (step.reply and step.reply.tool_calls):
            self.live.end()
