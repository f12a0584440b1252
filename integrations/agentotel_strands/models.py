"""Model calls. Whatever the provider, Strands keeps messages in the form of Bedrock's Converse."""

from typing import Any

from agentotel.integration import (
    Call,
    Json,
    framework_model_step,
    guard,
    pick,
    start,
)
from agentotel_bedrock import converse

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
    request = {
        "system": [{"text": system_prompt}] if system_prompt else [],
        "messages": messages,
        "toolConfig": {"tools": [{"toolSpec": tool} for tool in tools or ()]},
        "inferenceConfig": _sampling(config),
    }
    with guard:
        converse.read_request(step, request)
    if getattr(model, "stateful", False):
        step.remote_history = True
    live = start(step)
    return _ModelCall(live) if live else None


def _sampling(config: Any) -> Json:
    settings = pick(dict, config, "params") or pick(dict, config) or {}
    names = {"temperature": "temperature", "topP": "top_p", "maxTokens": "max_tokens"}
    return {key: settings.get(name) for key, name in names.items()}


class _ModelCall(Call):
    def yielded(self, event: Any) -> None:
        if "stop" not in event:
            return
        reason, message, usage, _ = event["stop"]
        if reason == "cancelled":
            self.step.interruption = "cancelled"
        else:
            response = {"stopReason": reason, "output": {"message": message}}
            if usage["totalTokens"]:  # Strands puts zero for none.
                response["usage"] = usage
            converse.read_response(self.step, response)
        self.live.end()
