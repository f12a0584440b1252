"""Retrievers."""

from typing import Any

from agentotel.integration import Patches, Step, StepKind, pick, record_input, record_output, start
from agentotel_langchain.calls import Call, trace_calls


def trace(patches: Patches, module: str) -> None:
    trace_calls(patches, module, "BaseRetriever.invoke", "BaseRetriever.ainvoke", _begin)


def _begin(retriever: Any, /, input: Any, config: Any = None, **_: Any) -> Call | None:
    step = Step(StepKind.RETRIEVAL, pick(str, config, "run_name") or retriever.get_name())
    record_input(step, input)
    live = start(step)
    return _Retrieval(live) if live else None


class _Retrieval(Call):
    def returned(self, result: Any) -> None:
        record_output(self.step, result)
