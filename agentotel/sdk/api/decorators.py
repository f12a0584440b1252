"""The five decorators. Each works bare, with options, and as a `with` block."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack, overload

from agentotel.model.messages import Effect, ToolSpec
from agentotel.model.step import StepKind
from agentotel.sdk.api.scopes import UNSET, F, Scope


class Options(TypedDict, total=False):
    name: str
    """The function's own, unless given here or as the first argument."""
    input: Any
    """For the `with` form: what a function would have had as its arguments."""
    capture: bool
    """Overrides `capture_content` for this step."""


class ToolOptions(Options, total=False):
    description: str
    effect: Effect
    requires: Sequence[str | Callable[..., Any]]
    """Steps that must have succeeded before this tool runs."""
    returns: dict[str, Any]
    """JSON Schema of a good result."""


class ReasoningOptions(Options, total=False):
    goal: str


@overload
def agent(target: F, /, **options: Unpack[Options]) -> F: ...
@overload
def agent(target: str | None = None, /, **options: Unpack[Options]) -> Scope: ...
def agent(target: Any = None, /, **options: Unpack[Options]) -> Any:
    """An agent's turn. The outermost one is the root of a run."""
    return _declare(StepKind.AGENT, Options, target, options)


@overload
def reasoning(target: F, /, **options: Unpack[ReasoningOptions]) -> F: ...
@overload
def reasoning(target: str | None = None, /, **options: Unpack[ReasoningOptions]) -> Scope: ...
def reasoning(target: Any = None, /, **options: Unpack[ReasoningOptions]) -> Any:
    """A step that plans or decides. See `StepHandle.record` for its plan and decision."""
    return _declare(StepKind.REASONING, ReasoningOptions, target, options)


@overload
def tool(target: F, /, **options: Unpack[ToolOptions]) -> F: ...
@overload
def tool(target: str | None = None, /, **options: Unpack[ToolOptions]) -> Scope: ...
def tool(target: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
    """A tool call. Its schema comes from the function's signature."""
    return _declare(StepKind.TOOL, ToolOptions, target, options)


@overload
def retrieval(target: F, /, **options: Unpack[Options]) -> F: ...
@overload
def retrieval(target: str | None = None, /, **options: Unpack[Options]) -> Scope: ...
def retrieval(target: Any = None, /, **options: Unpack[Options]) -> Any:
    """A look-up of documents. Its name is the data source's."""
    return _declare(StepKind.RETRIEVAL, Options, target, options)


@overload
def policy_check(target: F, /, **options: Unpack[Options]) -> F: ...
@overload
def policy_check(target: str | None = None, /, **options: Unpack[Options]) -> Scope: ...
def policy_check(target: Any = None, /, **options: Unpack[Options]) -> Any:
    """A check that returns `True` to allow, `False` to deny, or a `Decision`."""
    return _declare(StepKind.POLICY_CHECK, Options, target, options)


def _declare(kind: StepKind, allowed: Any, target: Any, options: Mapping[str, Any]) -> Any:
    if unknown := options.keys() - allowed.__optional_keys__:
        valid = ", ".join(sorted(allowed.__optional_keys__))
        raise TypeError(f"agentotel.{kind} has no option {min(unknown)!r}; it takes {valid}")
    named = target is None or isinstance(target, str)
    scope = Scope(
        kind,
        options.get("name") or (target if named else None),
        options.get("input", UNSET),
        options.get("capture"),
        _spec(options) if kind is StepKind.TOOL else None,
        options.get("goal"),
    )
    return scope if named else scope(target)


def _spec(options: Mapping[str, Any]) -> ToolSpec:
    effect, requires = options.get("effect"), options.get("requires") or ()
    if effect not in (None, "read", "write"):
        raise ValueError(f"a tool's effect is 'read' or 'write', not {effect!r}")
    if isinstance(requires, str) or callable(requires):
        requires = [requires]
    return ToolSpec(
        "",
        options.get("description", ""),
        returns=options.get("returns"),
        effect=effect,
        requires=tuple(map(_step_name, requires)),
    )


def _step_name(required: Any) -> str:
    if isinstance(required, str):
        return required
    return str(getattr(required, "__agentotel_name__", None) or required.__name__)
