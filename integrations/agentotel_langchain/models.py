"""Chat models and text-completion models, of any provider."""

from typing import Any

from agentotel.integration import (
    Call,
    Json,
    Message,
    Patches,
    Step,
    StepKind,
    ToolSpec,
    add_uncounted_tokens,
    enclosing,
    finish_reason,
    guard,
    pick,
    read_tool,
    read_tools_once,
    reasoning_tokens,
    start,
    trace_calls,
    trace_streams,
)
from agentotel_langchain.states import read_history, read_message
from agentotel_langchain.tools import declaration

# Where LangChain's name for a provider is not the GenAI conventions'.
_PROVIDERS = {
    "amazon_bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "mistral": "mistral_ai",
    "xai": "x_ai",
}
_NAMING_LABELS = frozenset(("ls_model_name", "ls_provider"))
_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


def trace_chat_models(patches: Patches, module: str) -> None:
    names = "BaseChatModel._generate_with_cache", "BaseChatModel._agenerate_with_cache"
    trace_calls(patches, module, *names, _begin_chat)
    trace_streams(patches, module, "BaseChatModel", _begin_chat_stream)
    patches.wrap(module, "generate_from_stream", _count_before_joining)


def _count_before_joining(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """`invoke` may stream by itself, and its result then has the sum of all running totals."""
    live = enclosing()
    if not args or not live or live.ended or not live.step.is_chat or live.step.billed_apart:
        return wrapped(*args, **kwargs)
    chunks = list(args[0])
    with guard:
        total = _running_total([chunk.message for chunk in chunks])
        if total and not live.step.billed_apart:
            _read_usage(live.step, total)
    return wrapped(iter(chunks), *args[1:], **kwargs)


def trace_text_models(patches: Patches, module: str) -> None:
    names = "BaseLLM._generate_helper", "BaseLLM._agenerate_helper"
    trace_calls(patches, module, *names, _begin_text)
    trace_streams(patches, module, "BaseLLM", _begin_text_stream)


def _begin_chat(model: Any, /, messages: Any, *_: Any, **options: Any) -> Call | None:
    step = _new_step(model, "chat", options)
    if step is None:
        return None
    with guard:
        _read_offer(step, model, options)
        step.input_messages = read_history(messages)
    live = start(step)
    return _Chat(live) if live else None


def _begin_chat_stream(
    model: Any, /, input: Any, config: Any = None, **options: Any
) -> Call | None:
    prompt = _convert(model, input)
    return prompt and _begin_chat(model, prompt.to_messages(), **options)


def _begin_text(model: Any, /, prompts: list[str], *_: Any, **options: Any) -> Call | None:
    step = _new_step(model, "text_completion", options)
    if step is None:
        return None
    # One request may hold a batch of prompts. The first stands for them, as a first choice does.
    step.input_messages = [Message("user", prompt) for prompt in prompts[:1]]
    live = start(step)
    return _Text(live) if live else None


def _begin_text_stream(
    model: Any, /, input: Any, config: Any = None, **options: Any
) -> Call | None:
    prompt = _convert(model, input)
    return prompt and _begin_text(model, [prompt.to_string()], **options)


def _convert(model: Any, input: Any) -> Any:
    try:
        return model._convert_input(input)
    except Exception:  # The stream is about to raise the same to its caller.
        return None


def _new_step(model: Any, operation: str, options: Json) -> Step | None:
    outer = enclosing()
    if outer and not outer.ended and outer.step.is_chat:
        return None  # A stream that falls back on `invoke`, or a model that wraps another.
    step = Step(StepKind.MODEL, type(model).__name__, operation=operation)
    step.billed_apart = []  # A traced client inside the model adds the provider's own counts.
    with guard:
        settings = _standard_settings(model, options)
        step.name = pick(str, settings, "ls_model_name") or step.name
        provider = pick(str, settings, "ls_provider") or "unknown"
        step.provider = _PROVIDERS.get(provider, provider)
        step.temperature = pick(float, settings, "ls_temperature")
        step.max_tokens = pick(int, settings, "ls_max_tokens")
        step.top_p = pick(float, options.get("top_p", vars(model).get("top_p")))
    return step


def _standard_settings(model: Any, options: Json) -> Any:
    """`invoke` has worked these out for its callbacks. A stream has no run manager yet."""
    metadata = getattr(options.get("run_manager"), "metadata", None)
    # A model's own metadata overrides them there, to relabel it for LangSmith.
    is_relabelled = not _NAMING_LABELS.isdisjoint(model.metadata or ())
    if metadata and "ls_provider" in metadata and not is_relabelled:
        return metadata
    return model._get_ls_params(**{k: v for k, v in options.items() if k != "run_manager"})


def _read_offer(step: Step, model: Any, options: Json) -> None:
    """With no tools in the call they stay unknown, since a model may keep them on itself."""
    options = _with_own_settings(model, options)
    step.previous_response_id = pick(str, options, "previous_response_id")
    stored_prompt = pick(dict, options, "prompt")
    offered = [*(pick(list, options, "tools") or ()), *(pick(list, options, "functions") or ())]
    specs, hosted = _read_tools_once(offered)
    if specs and not stored_prompt:
        step.tools = list(specs)
    if hosted or stored_prompt or isinstance(options.get("conversation"), (str, dict)):
        step.remote_history = True


def _with_own_settings(model: Any, options: Json) -> Json:
    """A request's fields may be set on the model as well as in the call."""
    fields = vars(model)  # Asking pydantic for a field that is missing is slow.
    if isinstance(own := fields.get("model_kwargs"), dict):
        options = own | options
    extra = options.get("extra_body") or fields.get("extra_body")
    return options | extra if isinstance(extra, dict) else options


def _read_tools(offered: list[Any]) -> tuple[list[ToolSpec], bool]:
    """Returns the tools, or none unless all are known, and whether the provider hosts any."""
    specs = list(map(_read_tool, offered))
    known = [spec for spec in specs if spec]
    hosted = any(isinstance(t, dict) and not spec for t, spec in zip(offered, specs, strict=True))
    return known if len(known) == len(specs) else [], hosted


_read_tools_once = read_tools_once(_read_tools)


def _read_tool(tool: Any) -> ToolSpec | None:
    """`None` for a tool that the provider hosts, or that is in a form we do not know."""
    if not isinstance(tool, dict):
        return declaration(tool).spec if hasattr(tool, "tool_call_schema") else None
    if bedrock := pick(dict, tool, "toolSpec"):
        tool = bedrock | {"inputSchema": pick(dict, bedrock, "inputSchema", "json")}
    spec = read_tool(tool)
    return spec if spec.name and tool.get("type") in (None, "function", "custom") else None


class _Chat(Call):
    _chunks: list[Any] | None = None

    def returned(self, result: Any) -> None:
        if result.generations:
            message = result.generations[0].message
            self._read(message, _usage_of(message))

    def yielded(self, item: Any) -> None:
        self._chunks = self._chunks or []
        self._chunks.append(item)

    def ending(self, error: BaseException | None) -> BaseException | None:
        if not self._chunks:
            return error
        first, *rest = self._chunks
        whole = first + rest if rest else first
        self._read(whole, _running_total(self._chunks) or _usage_of(whole))
        if error is not None and self.step.finish_reason is None:
            self.step.partial = True  # Half a tool call is not the model's mistake.
        elif isinstance(error, GeneratorExit):
            return None
        return error

    def _read(self, message: Any, usage: Json) -> None:
        step, details = self.step, message.response_metadata
        step.reply = read_message(message)
        if step.reply.role != "assistant":
            step.reply = step.reply._replace(role="assistant")
        if step.reply.media:
            step.remote_history = True
        step.response_id = pick(str, details, "id")
        step.response_model = pick(str, details, "model_name") or pick(str, details, "model")
        step.finish_reason = _finish_reason(details, bool(step.reply.tool_calls))
        from_cache = usage.get("total_cost") == 0  # That is how LangChain marks such a reply.
        if not from_cache and not step.billed_apart and step.input_tokens is None:
            _read_usage(step, usage)


def _finish_reason(details: Json, has_calls: bool) -> str | None:
    spelt = next(filter(None, map(details.get, _FINISH_KEYS)), None)
    reason = finish_reason(pick(str, details, "incomplete_details", "reason") or spelt)
    if (reason or details.get("status")) in ("stop", "completed"):
        return "tool_calls" if has_calls else "stop"
    return reason


def _usage_of(message: Any) -> Json:
    return getattr(message, "usage_metadata", None) or {}


def _running_total(chunks: list[Any]) -> Json | None:
    """LangChain adds up the counts of chunks. Those that each repeat the input are totals."""
    counted = [usage for usage in map(_usage_of, chunks) if usage.get("input_tokens")]
    inputs = {usage["input_tokens"] for usage in counted}
    return counted[-1] if len(counted) > 1 and len(inputs) == 1 else None


def _read_usage(step: Step, usage: Json) -> None:
    # LangChain's input count already includes what was cached.
    step.input_tokens = pick(int, usage, "input_tokens")
    step.output_tokens = pick(int, usage, "output_tokens")
    if details := pick(dict, usage, "input_token_details"):
        _read_cache_usage(step, details)
    add_uncounted_tokens(step, usage.get("total_tokens"), reasoning_tokens(usage))


def _read_cache_usage(step: Step, details: Json) -> None:
    for key, count in details.items():
        if key.endswith("cache_read"):  # OpenAI's have the service tier in front.
            step.cached_tokens = pick(int, count)
        elif key.endswith("cache_creation"):
            step.cache_write_tokens = pick(int, count)
    # Where writes are counted by how long they are kept, `cache_creation` is set to zero.
    for_minutes = pick(int, details, "ephemeral_5m_input_tokens") or 0
    for_an_hour = pick(int, details, "ephemeral_1h_input_tokens") or 0
    step.cache_write_tokens = for_minutes + for_an_hour or step.cache_write_tokens
    step.cache_write_1h_tokens = for_an_hour or None


class _Text(Call):
    _pieces: list[str] | None = None

    def returned(self, result: Any) -> None:
        generation = result.generations[0][0]
        self.step.reply = Message("assistant", generation.text)
        self.step.finish_reason = _finish_reason(generation.generation_info or {}, False)
        self.step.input_tokens = pick(int, result.llm_output, "token_usage", "prompt_tokens")
        self.step.output_tokens = pick(int, result.llm_output, "token_usage", "completion_tokens")

    def yielded(self, item: Any) -> None:
        self._pieces = self._pieces or []
        self._pieces.append(item)

    def ending(self, error: BaseException | None) -> BaseException | None:
        if self._pieces:
            self.step.reply = Message("assistant", "".join(self._pieces))
        return error
