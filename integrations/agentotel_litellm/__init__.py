"""Traces LiteLLM's `completion` and `responses`, to any provider, with their async forms."""

import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from agentotel.integration import Integration, ModelCalls, Patches, Streams


def _apply(patches: Patches) -> None:
    from agentotel_litellm import calls
    from agentotel_openai import chat, responses

    litellm = sys.modules["litellm"]
    watch = partial(calls.watch, Streams(patches, "__next__", "__anext__"))
    apis = [
        ("completion", "model messages", chat.ENDPOINT),
        ("responses", "input model", responses.ENDPOINT),
    ]
    traced = {}
    for name, positional, endpoint in apis:
        tracer = ModelCalls(partial(calls.begin, endpoint, positional), watch)
        plain = getattr(litellm, name)
        awaited = getattr(litellm, f"a{name}")
        traced[plain] = _traced(plain, tracer)
        traced[awaited] = _traced_async(awaited, tracer)
    _rebind(traced)
    patches.on_removal(lambda: _rebind({ours: theirs for theirs, ours in traced.items()}))


def _traced(function: Callable[..., Any], tracer: ModelCalls) -> Callable[..., Any]:
    """Unlike a proxy, a plain function can still be copied and pickled."""

    @wraps(function)
    def traced(*args: Any, **kwargs: Any) -> Any:
        return tracer.call(function, None, args, kwargs)

    return traced


def _traced_async(function: Callable[..., Any], tracer: ModelCalls) -> Callable[..., Any]:
    @wraps(function)
    async def traced(*args: Any, **kwargs: Any) -> Any:
        return await tracer.call_async(function, None, args, kwargs)

    return traced


def _rebind(replacements: dict[Any, Any]) -> None:
    """Replaces functions in every module: `from litellm import completion` precedes `init()`."""
    by_id = {id(old): new for old, new in replacements.items()}
    for module in list(sys.modules.values()):
        if not issubclass(type(module), type(sys)):
            continue
        # Asking a lazy module for an attribute would load it.
        names = object.__getattribute__(module, "__dict__")
        for name, value in list(names.items()):
            if id(value) in by_id:
                names[name] = by_id[id(value)]


integration = Integration("litellm", "litellm", "1.74", "2", _apply, traces="model calls")
