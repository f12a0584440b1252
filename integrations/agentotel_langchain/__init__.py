"""Traces LangChain's models, tools and retrievers, and LangGraph's graphs.

It wraps their execution and registers no callback: a callback cannot make a span current for the
code that runs next, and LangChain swallows what it raises.
"""

from collections.abc import Callable

import wrapt

from agentotel.integration import Integration, Patches, guard


def _apply(patches: Patches) -> None:
    """LangChain loads its parts lazily, and importing them all here would take a second."""
    from agentotel_langchain import chains, models, tools

    waiting: dict[str, Callable[[Patches, str], None]] = {
        "langchain_core.language_models.chat_models": models.trace_chat_models,
        "langchain_core.language_models.llms": models.trace_text_models,
        "langchain_core.retrievers": tools.trace_retrievers,
        "langchain_core.runnables.base": chains.trace,
        "langchain_core.tools.base": tools.trace,
    }
    patches.on_removal(waiting.clear)

    def trace(module: object) -> None:
        name = vars(module)["__name__"]
        if part := waiting.pop(name, None):
            with guard:
                part(patches, name)

    for name in list(waiting):
        wrapt.register_post_import_hook(trace, name)


def _apply_to_graphs(patches: Patches) -> None:
    from agentotel_langchain import graphs

    graphs.trace(patches)


langchain = Integration(
    "langchain_core",
    "langchain-core",
    "0.3.67",
    "2",
    _apply,
    traces="models, tools and retrievers",
    policy="enforced",
)
langgraph = Integration(
    "langgraph.pregel",
    "langgraph",
    "0.6",
    "2",
    _apply_to_graphs,
    traces="graphs, nodes and handoffs",
    policy="enforced",
)
