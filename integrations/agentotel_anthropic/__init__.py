"""Traces the Anthropic client's Messages API and tool runner, on every platform."""

from agentotel.integration import Endpoint, Integration, Patches, trace_client


def _provider(client: object) -> str:
    names = "".join(kind.__name__ for kind in type(client).__mro__)
    if "AnthropicBedrock" in names:
        return "aws.bedrock"
    return "gcp.vertex_ai" if "AnthropicVertex" in names else "anthropic"


def _apply(patches: Patches) -> None:
    from anthropic._base_client import SyncAPIClient

    from agentotel_anthropic import messages, native, runner, streams

    endpoints = {
        messages.PATH: Endpoint(
            "chat",
            messages.read_request,
            messages.read_response,
            streams.Events,
            streams.Frames,
            b"message_stop",
        )
    }
    # Newer clients make the body plain in `request`, and older ones before it.
    method = "_request" if hasattr(SyncAPIClient, "_copy_and_prepare") else "request"
    trace_client(patches, "anthropic._base_client", endpoints, _provider, method)
    native.replace_call_spans(patches)
    runner.trace_tools(patches)
    patches.on_removal(messages.forget_threads)


integration = Integration(
    "anthropic",
    "anthropic",
    "0.27",
    "3",
    _apply,
    traces="model calls and the tool runner",
    policy="enforced",
)
