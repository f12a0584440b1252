"""Finds integrations by entry point, and applies each when its library is imported."""

import importlib.metadata
import os
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import wrapt

from agentotel.model.faults import guard, logger
from agentotel.sdk import runtime
from agentotel.sdk.tracing import callers, response_bodies

GROUP = "agentotel.integrations"
DISABLED_VARIABLE = "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS"
# Our own integrations are not even loaded until their library is, which keeps `init()` quick.
_AWAITED_MODULES = {
    "agentotel_anthropic:integration": "anthropic",
    "agentotel_autogen:integration": "autogen_agentchat.agents",
    "agentotel_bedrock:aiobotocore": "aiobotocore.client",
    "agentotel_bedrock:botocore": "botocore.client",
    "agentotel_crewai:integration": "crewai",
    "agentotel_dspy:integration": "dspy",
    "agentotel_google_adk:integration": "google.adk.runners",
    "agentotel_google_genai:integration": "google.genai",
    "agentotel_langchain:langchain": "langchain_core",
    "agentotel_langchain:langgraph": "langgraph.pregel",
    "agentotel_litellm:integration": "litellm",
    "agentotel_llama_index:integration": "llama_index.core.agent.workflow",
    "agentotel_mcp:integration": "mcp",
    "agentotel_openai:integration": "openai",
    "agentotel_openai_agents:integration": "agents",
    "agentotel_pydantic_ai:integration": "pydantic_ai",
    "agentotel_smolagents:integration": "smolagents",
    "agentotel_strands:integration": "strands",
}

Wrapper = Callable[[Callable[..., Any], Any, tuple[Any, ...], dict[str, Any]], Any]
"""`(wrapped, instance, args, kwargs)`, as in wrapt."""


class Patches:
    """The changes that one integration has made, so that they can be undone."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def wrap(self, module: str | type, name: str, wrapper: Wrapper) -> None:
        """Wrap a function or a method, such as `Completions.create`, of a module or a class."""
        owner, attribute, original = wrapt.resolve_path(module, name)
        in_force = [True]  # wrapt skips the wrapper once this is empty.

        def undo() -> None:
            in_force.clear()
            # Another library may have wrapped ours since, and must keep its own wrapper.
            if vars(owner).get(attribute) is ours:
                setattr(owner, attribute, original)

        ours = wrapt.FunctionWrapper(original, wrapper, in_force)  # type: ignore[arg-type]
        setattr(owner, attribute, ours)
        self.on_removal(undo)

    def on_removal(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def remove(self) -> None:
        while self._undo:
            self._undo.pop()()


@dataclass(frozen=True, slots=True)
class Integration:
    """What an entry point in the group `agentotel.integrations` names.

    Loading it must not import the library.
    """

    module: str
    """`apply` is called once the application has imported this."""
    distribution: str
    oldest: str
    """The oldest supported version."""
    below: str
    """The first version that is not supported."""
    apply: Callable[[Patches], None]
    traces: str = ""
    """What is traced, in a few words for `agentotel doctor`."""
    policy: Literal["enforced", "reported"] | None = None
    """Whether a policy can stop the library's tool calls. `None` if the library runs no tools."""
    private_functions: tuple[str, ...] = ()
    """Each `module:function` that `apply` wraps and that a new release may move without notice."""

    def installed_version(self) -> str | None:
        try:
            return importlib.metadata.version(self.distribution)
        except importlib.metadata.PackageNotFoundError:
            return None

    def missing_function(self) -> str | None:
        """Reads the library's source, since importing it may be slow and may open connections."""
        for function in self.private_functions:
            module, _, name = function.partition(":")
            installed = importlib.metadata.distribution(self.distribution)
            source = Path(str(installed.locate_file(module.replace(".", "/") + ".py")))
            if not source.is_file() or f"def {name}(".encode() not in source.read_bytes():
                return function
        return None

    def supports(self, version: str) -> bool:
        return _release(self.oldest) <= _release(version) < _release(self.below)


def _release(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version)), 0, 0, 0][:3]


_applied: dict[str, Patches] = {}
_unenforced: dict[str, str] = {}
"""By integration, each imported library whose tools a policy cannot stop, until we have warned."""


def available() -> dict[str, Integration]:
    found = {}
    for entry in importlib.metadata.entry_points(group=GROUP):
        with guard:
            found[entry.name] = entry.load()
    return found


def disabled() -> set[str]:
    """`agentotel_openai` names ours. So does `openai`, unless another instrumentation has it."""
    listed = os.environ.get(DISABLED_VARIABLE, "").lower().replace("-", "_")
    if not listed:
        return set()
    others = importlib.metadata.entry_points(group="opentelemetry_instrumentor").names
    ours = set(map(str.strip, listed.split(","))) - {name.replace("-", "_") for name in others}
    names = {name.removeprefix("agentotel_") for name in ours}
    return names | {name.replace("_", "-") for name in names}


def instrument(names: Collection[str] | None) -> None:
    """Switch on exactly these integrations, or all that are not disabled."""
    known = {entry.name: entry for entry in importlib.metadata.entry_points(group=GROUP)}
    valid = [*known, *_BUILT_IN]
    for name in set(names or ()).difference(valid):
        logger.warning("there is no integration %r; there are: %s", name, ", ".join(sorted(valid)))
    wanted = set(valid) - disabled() if names is None else names
    for name in valid:
        if name not in wanted:
            uninstrument(name)
        elif name in _applied:
            continue
        elif name in known:
            with guard:
                _apply_on_import(name, known[name])
        else:
            _applied[name] = Patches()
            _BUILT_IN[name](_applied[name])


def _follow_threads(patches: Patches) -> None:
    patches.wrap("concurrent.futures", "ThreadPoolExecutor.submit", callers.submit)
    patches.wrap("threading", "Thread.start", callers.start_thread)


def _follow_response_bodies(patches: Patches) -> None:
    def wrap(module: str, name: str, wrapper: Wrapper, _: object) -> None:
        if patches in _applied.values():
            with guard:
                patches.wrap(module, name, wrapper)

    for module, name, wrapper in response_bodies.WRAPPERS:
        wrapt.register_post_import_hook(partial(wrap, module, name, wrapper), module)


_BUILT_IN = {"threads": _follow_threads, "response-bodies": _follow_response_bodies}


def _apply_on_import(name: str, entry: importlib.metadata.EntryPoint) -> None:
    module = _AWAITED_MODULES.get(entry.value) or entry.load().module
    patches = _applied[name] = Patches()

    def apply(_: object) -> None:
        if _applied.get(name) is not patches:
            return
        with guard:
            integration: Integration = entry.load()
            version = integration.installed_version()
            if version is None:
                return  # A module of the application's own that has the same name.
            supported = integration.supports(version)
            if integration.policy == "reported" or (integration.policy and not supported):
                _unenforced[name] = integration.distribution
                warn_if_unenforced()
            if not supported:
                logger.warning(
                    "%s %s is not traced: agentotel supports %s up to, but not including, %s",
                    *(integration.distribution, version, integration.oldest, integration.below),
                )
                return
            try:
                integration.apply(patches)
            except Exception:
                patches.remove()
                logger.warning(
                    "%s %s is not traced: it differs from the versions that agentotel knows",
                    *(integration.distribution, version),
                )
                if integration.policy == "enforced":
                    _unenforced[name] = integration.distribution
                    warn_if_unenforced()
                raise

    wrapt.register_post_import_hook(apply, module)


def warn_if_unenforced() -> None:
    """Warns once for each library in use whose tool calls the policy should stop, but cannot."""
    policy = runtime.active.settings.policy if runtime.active else None
    if policy is None or not policy.is_enforced:
        return
    while _unenforced:
        logger.warning(
            "the policy cannot stop the tool calls of %s, and only reports them; "
            "put @agentotel.tool on the tools to enforce it",
            _unenforced.popitem()[1],
        )


def uninstrument(*names: str) -> None:
    """Undo these integrations, or all of them."""
    for name in names or list(_applied):
        _unenforced.pop(name, None)
        if patches := _applied.pop(name, None):
            with guard:
                patches.remove()
