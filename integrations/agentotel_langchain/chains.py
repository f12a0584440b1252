"""A chain is plumbing, unless it is all that holds several steps together, as in RAG."""

from typing import Any

from agentotel.integration import (
    Call,
    Patches,
    Step,
    StepKind,
    enclosing,
    pick,
    start_call,
    trace_calls,
    trace_streams,
)

_TRACED = {"BaseLanguageModel", "BaseRetriever", "BaseTool", "Pregel"}


def trace(patches: Patches, module: str) -> None:
    trace_calls(patches, module, "RunnableSequence.invoke", "RunnableSequence.ainvoke", _begin)
    trace_streams(patches, module, "RunnableSequence", _begin)


def _begin(chain: Any, /, input: Any, config: Any = None, **_: Any) -> Call | None:
    if enclosing() or _count_steps(chain) < 2:
        return None
    name = pick(str, config, "run_name") or chain.name or "chain"
    return start_call(lambda: Step(StepKind.AGENT, name))


def _count_steps(runnable: Any) -> int:
    if any(cls.__name__ in _TRACED for cls in type(runnable).__mro__):
        return 1
    # Sequences, parallel maps, bindings, `assign` and fallbacks each name their parts differently.
    fields = vars(runnable)
    parts = [fields.get(name) for name in ("first", "last", "bound", "mapper", "runnable")]
    parts += [
        *(pick(list, fields, "middle") or ()),
        *(pick(dict, fields, "steps__") or {}).values(),
    ]
    return sum(_count_steps(part) for part in parts if hasattr(part, "invoke"))
