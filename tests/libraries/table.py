"""The table of libraries has a row for each way of using one."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.dialects.recorder.scenarios import Reply, call
from tests.libraries.text_calls import as_code, as_dspy_fields, as_react


@dataclass(frozen=True)
class Library:
    program: str
    """A file in `programs`, followed by its arguments."""
    requirements: str
    """A file in `requirements`. Rows that name the same file share an environment."""
    agent: str = "support_agent"
    tool_spans: bool = True
    """False for a provider's client in a loop written by hand, whose tools we cannot see run."""
    rewrite: Callable[[list[Reply]], list[Reply]] = list
    """Puts the replies of one run into the form that the library asks of its model."""


def answering_through(tool, argument):
    """Return a rewrite for a library that takes its answer as a call of a tool."""

    def rewrite(replies):
        return [*replies[:-1], call(tool, **{argument: replies[-1].text})]

    return rewrite


def hand_written_loop(program, requirements):
    return Library(program, requirements, agent="tool_loop", tool_spans=False)


LIBRARIES = {
    "autogen-run": Library("autogen_agent.py run", "autogen.txt"),
    "autogen-stream": Library("autogen_agent.py stream", "autogen.txt"),
    "autogen-team": Library("autogen_agent.py team", "autogen.txt", "support_team"),
    "crewai-crew": Library("crewai_agent.py crew", "crewai.txt"),
    "crewai-async": Library("crewai_agent.py async", "crewai.txt"),
    "crewai-agent": Library("crewai_agent.py agent", "crewai.txt"),
    "crewai-react": Library(
        "crewai_agent.py react", "crewai.txt", rewrite=as_react("Final Answer")
    ),
    "dspy-text": Library("dspy_agent.py text", "dspy.txt", "ReAct", rewrite=as_dspy_fields),
    "dspy-native": Library(
        "dspy_agent.py native", "dspy.txt", "ReAct", rewrite=answering_through("submit", "answer")
    ),
    "llama-index-functions": Library("llama_index_agent.py functions", "llama-index.txt"),
    "llama-index-workflow": Library("llama_index_agent.py workflow", "llama-index.txt"),
    "llama-index-react": Library(
        "llama_index_agent.py react", "llama-index.txt", rewrite=as_react("Answer")
    ),
    "smolagents-tools": Library(
        "smolagents_agent.py tools",
        "smolagents.txt",
        rewrite=answering_through("final_answer", "answer"),
    ),
    "smolagents-stream": Library(
        "smolagents_agent.py stream",
        "smolagents.txt",
        rewrite=answering_through("final_answer", "answer"),
    ),
    "smolagents-code": Library("smolagents_agent.py code", "smolagents.txt", rewrite=as_code),
    **{
        f"google-genai-{style}": Library(f"gemini_client.py {style}", "providers.txt", "tool_loop")
        for style in ("plain", "stream", "async", "async-stream")
    },
    "google-genai-by-hand": hand_written_loop("gemini_client.py by-hand", "providers.txt"),
    "bedrock": hand_written_loop("bedrock_client.py plain", "providers.txt"),
    "bedrock-stream": hand_written_loop("bedrock_client.py stream", "providers.txt"),
    "aiobotocore": hand_written_loop("bedrock_client.py async", "aiobotocore.txt"),
    "aiobotocore-stream": hand_written_loop("bedrock_client.py async-stream", "aiobotocore.txt"),
    **{
        f"litellm-{provider}-{style}": hand_written_loop(
            f"litellm_client.py {provider} {style}", "providers.txt"
        )
        for provider in ("openai", "gemini")
        for style in ("plain", "stream", "async", "async-stream")
    },
    "litellm-responses": hand_written_loop("litellm_client.py openai responses", "providers.txt"),
    "openai-agents": Library("openai_agents_sdk.py", "openai-agents.txt"),
    "pydantic-ai": Library("pydantic_ai_agent.py text", "pydantic-ai.txt"),
    "pydantic-ai-stream": Library("pydantic_ai_agent.py stream", "pydantic-ai.txt"),
    "pydantic-ai-own-provider": Library("pydantic_ai_agent.py own-provider", "pydantic-ai.txt"),
    "pydantic-ai-output-type": Library(
        "pydantic_ai_agent.py output-type",
        "pydantic-ai.txt",
        rewrite=answering_through("final_result", "message"),
    ),
    "google-adk": Library("adk_agent.py litellm", "google-adk.txt"),
    "google-adk-gemini": Library("adk_agent.py gemini", "google-adk.txt"),
    "strands": Library("strands_agent.py openai", "strands.txt"),
    "strands-bedrock": Library("strands_agent.py bedrock", "strands.txt"),
}
