"""The table of libraries has a row for each way of using one."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.dialects.recorder.scenarios import Reply, call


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


LIBRARIES = {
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
    "strands": Library("strands_agent.py openai", "strands.txt"),
}
