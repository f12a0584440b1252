"""Finds the spans that an emitter wrote for a tool which a model may have made up."""

from contextlib import suppress
from typing import Any

from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.model.cache import Memo
from agentotel.model.known_tools import ToolNames
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_results


class KnownTools:
    """A tool is known once a model was offered it, or a call of it has reached its code."""

    def __init__(self) -> None:
        self._names = ToolNames()
        self._hidden: Memo[str, bool] = Memo()

    def is_unknown(self, name: str) -> bool:
        """Whether a span was written for a tool of this name, which is not known to be real."""
        return name in self._hidden and not self._names.is_real(name)

    def unknown_in(self, request: Any) -> dict[tuple[bytes, bytes], str]:
        """The names of the unknown tools in a trace request, by trace id and span id."""
        steps = _steps(request)
        for step in steps:
            if step.is_chat:
                self._names.note_model_call(step)
        calls = [step for step in steps if step.kind is StepKind.TOOL]
        for call in calls:
            if self._proves_its_tool(call):
                self._names.note_real(call.name)
            elif not self._names.is_real(call.name):
                self._hidden.keep(call.name, True, len(call.name))
        return {
            (bytes.fromhex(call.trace_id), bytes.fromhex(call.span_id)): call.name
            for call in calls
            if not self._names.is_real(call.name)
        }

    def _proves_its_tool(self, call: Step) -> bool:
        if self._names.is_real(call.name) or self._names.is_invented(call.name):
            return False
        if call.run_id and call.input is None:
            return True  # With capture off, the SDK has hidden invented names itself.
        if call.spec and call.spec.parameters:
            return True
        if not call.error and not tool_results.is_failure(call.output or ""):
            return True
        # The refusal of an unknown tool quotes its name, or speaks of a tool or a function.
        error_text = "" if call.error_text == call.error else call.error_text
        reason = f"{error_text or ''}{call.output or ''}".lower()
        refusal_words = (call.name.lower(), "tool", "function")
        return bool(reason) and not any(word in reason for word in refusal_words)


def _steps(request: Any) -> list[Step]:
    steps = []
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                # A span that cannot be read must still be passed on. The detector counts it.
                with suppress(Exception):
                    body = dialects.read(otlp_proto.read_span(span, {}, scope.scope.name)).body
                    if isinstance(body, Step):
                        steps.append(body)
    return steps
