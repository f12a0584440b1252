"""Traceloop's OpenLLMetry: the conventions with envelopes, or flattened prompts before 0.5x."""

from typing import Any

from agentotel.formats.dialects import genai, langchain, payloads
from agentotel.formats.fields import first
from agentotel.formats.messages.parts import finish_reason
from agentotel.formats.spans.span import Attributes, Span
from agentotel.model.step import Step, StepKind

MARK = "traceloop.span.kind"
MODEL_MARK = "llm.request.type"
_PROPERTY = "traceloop.association.properties."
_PROMPTS = "gen_ai.prompt."
_COMPLETIONS = "gen_ai.completion."
_FUNCTIONS = "llm.request.functions."
_KINDS = {"tool": StepKind.TOOL, "agent": StepKind.AGENT}
_COMMON = {"conversation_id": (_PROPERTY + "thread_id", _PROPERTY + "session_id")}


def read(span: Span) -> Step | None:
    attributes = span.attributes
    kind = attributes.get(MARK)
    name = str(attributes.get("traceloop.entity.name", span.name))
    step = genai.read(span)
    if step is None and str(kind) in _KINDS:
        step = Step(_KINDS[str(kind)], name)
    elif step is None and attributes.get(MODEL_MARK) in ("chat", "completion"):
        step = genai.read_as(StepKind.MODEL, span)
    if step is None:
        return Step(StepKind.OTHER, span.name, operation=langchain.CHAIN) if kind else None
    if step.kind is StepKind.TOOL:
        payloads.fill(step, attributes, {"call_id": (_PROPERTY + "lc_tool_call_id",)})
        arguments = step.input or attributes.get("traceloop.entity.input")
        result = step.output or attributes.get("traceloop.entity.output")
        langchain.read_tool(step, _arguments(arguments), _result(result))
    payloads.fill(step, attributes, _COMMON)
    return step


def _arguments(value: Any) -> Any:
    match payloads.parsed(value):
        case {"input_str": text, "kwargs": _} as envelope:
            return envelope.get("inputs") or text
    return None if payloads.is_cut(value) else payloads.keyword_arguments(value)


def _result(value: Any) -> Any:
    match payloads.parsed(value):
        case {"output": result, "kwargs": _}:
            return result
    return value


def is_flattened(span: Span) -> bool:
    keys = "".join(span.attributes)
    return _PROMPTS in keys or _COMPLETIONS in keys or _FUNCTIONS in keys


def read_flattened(span: Span, step: Step) -> None:
    """`gen_ai.prompt.0.role` and the like, which other emitters have copied."""
    attributes = span.attributes
    completions = payloads.numbered(attributes, _COMPLETIONS)
    if completions:
        step.finish_reason = step.finish_reason or finish_reason(
            completions[0].get("finish_reason")
        )
    if span.dropped_attributes:
        return  # Any of these lists may have lost entries.
    prompts = payloads.numbered(attributes, _PROMPTS)
    payloads.set_input(step, list(map(_message, prompts)) or None)
    if completions and completions[0].keys() - {"role", "finish_reason"}:
        payloads.set_reply(step, [_message(completions[0]) | {"role": "assistant"}])
    if prompts and payloads.looks_capped(attributes.values()):
        step.partial = True
    functions = payloads.numbered(attributes, _FUNCTIONS)
    payloads.set_tools(step, [_function(function) for function in functions] or None)


def _message(flat: Attributes) -> Attributes:
    calls = payloads.numbered(flat, "tool_calls.")
    content = flat.get("content")
    if isinstance(content, str) and content.startswith('[{"') and '"type"' in content:
        content = payloads.parsed(content)
    return {
        "role": flat.get("role", "user"),
        "content": None if calls and content in ("null", "None") else content,
        "tool_call_id": flat.get("tool_call_id"),
        "tool_calls": [{k.removeprefix("function."): v for k, v in c.items()} for c in calls],
    }


def _function(flat: Attributes) -> Attributes:
    return flat | {"parameters": payloads.parsed(first(flat, "parameters", "input_schema"))}
