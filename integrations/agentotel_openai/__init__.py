"""Traces the OpenAI client: Chat Completions, Responses, compaction and embeddings."""

from agentotel.integration import Endpoint, Integration, Patches, trace_client


def _apply(patches: Patches) -> None:
    from openai import AsyncAzureOpenAI, AzureOpenAI

    from agentotel_openai import chat, common, responses

    endpoints = {
        "/chat/completions": chat.ENDPOINT,
        "/responses": responses.ENDPOINT,
        "/responses/compact": Endpoint("compact", common.read_settings, common.read_totals),
        "/embeddings": Endpoint("embeddings", common.read_settings, common.read_totals),
    }

    def provider(client: object) -> str:
        return "azure.ai.openai" if isinstance(client, AzureOpenAI | AsyncAzureOpenAI) else "openai"

    trace_client(patches, "openai._base_client", endpoints, provider)


integration = Integration("openai", "openai", "1.8", "4", _apply, traces="model calls")
