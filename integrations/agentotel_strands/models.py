"""Model calls. Whatever the provider, Strands keeps messages in the form of Bedrock's Converse."""

from typing import Any

from agentotel.integration import (
    Call,
    Message,
    add_uncounted_tokens,
    bedrock_messages,
    finish_reason,
    framework_model_step,
    guard,
    read_tool,
    start,
)

# Where the module of a model's class is not named as the GenAI conventions name its provider.
_PROVIDERS = {
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "openai_responses": "openai",
}


def begin(proxy: Any, /, messages: Any, tools: Any, system_prompt: Any, **_: Any) -> Call | None:
    model = proxy._model
    config = model.get_config()
    name = config.get("model_id") if isinstance(config, dict) else None
    module = type(model).__module__.rpartition(".")[2]
    step = framework_model_step(name or type(model).__name__, _PROVIDERS.get(module, module))
    if step is None:
        return None
    with guard:
        step.tools = [
            read_tool(tool | {"inputSchema": tool["inputSchema"].get("json")})
            for tool in tools or ()
        ]
        history = read_history(messages)
        if system_prompt:
            history.insert(0, Message("system", system_prompt))
        step.input_messages = history
        step.remote_history = getattr(model, "stateful", False) or None
    live = start(step)
    return _ModelCall(live) if live else None


def read_history(messages: Any) -> list[Message]:
    return [read for message in messages for read in bedrock_messages.read(message)]


class _ModelCall(Call):
    def yielded(self, event: Any) -> None:
        if "stop" not in event:
            return
        reason, message, usage, _ = event["stop"]
        step = self.step
        if reason == "cancelled":
            step.interruption = "cancelled"
            return
        step.reply = bedrock_messages.read(message)[-1]
        step.finish_reason = finish_reason(reason)
        if not step.billed_apart and usage["totalTokens"]:
            step.input_tokens = usage["inputTokens"]
            step.output_tokens = usage["outputTokens"]
            step.cached_tokens = usage.get("cacheReadInputTokens")
            step.cache_write_tokens = usage.get("cacheWriteInputTokens")
            add_uncounted_tokens(step, usage["totalTokens"], 0)
        self.live.end()
