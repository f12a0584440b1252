"""`--strip-content`. Text stays only under keys known to hold names, so unknown ones are safe."""

import asyncio
import gzip
import hmac
import re
import secrets
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from fnmatch import translate
from typing import Any

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from agentotel.collector.otlp.request import LOGS, TRACES, Destination, Export
from agentotel.collector.output.outbox import EXPLANATION
from agentotel.collector.stripping.kept_names import STRIPPED, is_identifier, is_name, span_name
from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.content import is_content
from agentotel.model import attributes as names
from agentotel.model.cache import Memo
from agentotel.model.known_tools import UNKNOWN_TOOL, ToolNames
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_results

_NAME_KEYS = """
    service.* deployment.* telemetry.* k8s.*.name k8s.*.uid cloud.* container.id container.name
    host.name host.id host.arch os.type process.runtime.* faas.name faas.version
    error.type exception.type event.name server.address network.protocol.* url.scheme
    http.request.method http.method http.route rpc.system rpc.service rpc.method
    db.system db.system.name db.operation.name db.namespace db.collection.name
    messaging.system messaging.destination.name code.function.name mcp.method.name mcp.session.id
    gen_ai.operation.name gen_ai.provider.name gen_ai.system gen_ai.conversation.id
    gen_ai.request.model gen_ai.response.model gen_ai.response.id gen_ai.response.finish_reasons
    gen_ai.agent.name gen_ai.agent.id gen_ai.workflow.name gen_ai.data_source.id gen_ai.transfer.*
    gen_ai.tool.name gen_ai.tool.type gen_ai.tool.status gen_ai.tool.call.id gen_ai.output.type
    gen_ai.evaluation.name gen_ai.evaluation.score.label gen_ai.event.*_time gen_ai.token.type
    session.id agent.name agent_name tool.name graph.node.id graph.node.parent_id
    openinference.span.kind llm.model_name llm.provider llm.system llm.finish_reason
    llm.request.type traceloop.span.kind traceloop.entity.name traceloop.workflow.name
    langfuse.observation.type langfuse.observation.level langfuse.observation.model.name
    ai.operationId ai.model.* ai.response.id ai.response.model ai.response.finishReason
    ai.telemetry.functionId ai.toolCall.id ai.toolCall.name
    gcp.vertex.agent.*_id pydantic_ai.tool.failure_stage
    """.split()
_KEY = re.compile(r"[\w.:/-]*", re.ASCII)
_TOOL_KEYS = ("tool", "tool.name")
_NUMBERS = ("int_value", "double_value", "bool_value")
_Test = Callable[[KeyValue], bool]
"""Whether an attribute may stay."""


class Stripped(Destination):
    """Stands before a destination, so that what we add is stripped along with what we pass on."""

    def __init__(self, destination: Destination, keep: Sequence[str]) -> None:
        self.name = destination.name
        self._destination = destination
        self._keep = _any_of(keep)
        self._tests: Memo[tuple[str, str], _Test] = Memo()
        self._tools = KnownTools()
        self._label_key = secrets.token_bytes(32)

    async def send(self, export: Export) -> bytes:
        # Beside the loop, since a large request takes seconds.
        stripped = await asyncio.to_thread(self._stripped, export)
        return export.reply_from(await self._destination.send(stripped))

    def _stripped(self, export: Export) -> Export:
        request: Any = export.message()
        request.DiscardUnknownFields()
        if export.signal == TRACES:
            unknown_tools = self._tools.unknown_in(request)
            for span in self._items(request.resource_spans, "scope_spans", "spans"):
                if tool := unknown_tools.get((span.trace_id, span.span_id)):
                    _hide_tool(span, tool)
                self._strip_span(span)
        elif export.signal == LOGS:
            for record in self._items(request.resource_logs, "scope_logs", "log_records"):
                self._strip_log(record)
        else:
            for metric in self._items(request.resource_metrics, "scope_metrics", "metrics"):
                self._strip_metric(metric)
        body = request.SerializeToString()
        if export.encoding:
            return Export(export.signal, gzip.compress(body, 1), encoding="gzip")
        return Export(export.signal, body)

    def _items(self, resources: Iterable[Any], scopes: str, items: str) -> Iterable[Any]:
        for resource in resources:
            self._strip(resource.resource.attributes)
            for scope in getattr(resource, scopes):
                self._strip(scope.scope.attributes)
                yield from getattr(scope, items)

    def _strip_span(self, span: Any) -> None:
        self._strip(span.attributes)
        span.name = span_name(span.name, {pair.value.string_value for pair in span.attributes})
        span.trace_state = _sampling_state(span.trace_state)
        if span.status.message:
            span.status.message = _text(span.attributes, names.FINDING_MESSAGE)
        for event in span.events:
            self._strip(event.attributes, event.name)
            event.name = _event_name(event.name)
        for link in span.links:
            self._strip(link.attributes)
            link.trace_state = _sampling_state(link.trace_state)

    def _strip_log(self, record: Any) -> None:
        record.ClearField("body")
        record.severity_text = _event_name(record.severity_text)
        record.event_name = _event_name(record.event_name)
        # The explanation of one of our own evaluation events is a finding's message.
        ours = names.FINDING_ID in {pair.key for pair in record.attributes}
        explanation = ours and _text(record.attributes, EXPLANATION)
        self._strip(record.attributes, "" if ours else record.event_name)
        if explanation:
            record.attributes.add(key=EXPLANATION).value.string_value = self._without_unknown_tools(
                explanation
            )

    def _strip_metric(self, metric: Any) -> None:
        """Labels tell series apart, so free text in one gives way to a digest of it."""
        kind = metric.WhichOneof("data")
        for point in getattr(metric, kind).data_points if kind else ():
            labels = _keep_only(point.attributes, lambda pair: not is_content(pair.key))
            self._hide_unknown_tools(labels)
            for pair in labels:
                if not self._stays(pair, "") and not _is_one_word(pair.value):
                    digest = hmac.digest(self._label_key, pair.value.SerializeToString(), "sha256")
                    pair.value.string_value = f"{STRIPPED} {digest[:6].hex()}"
            for exemplar in getattr(point, "exemplars", ()):
                self._strip(exemplar.filtered_attributes)

    def _strip(self, pairs: Any, event: str = "") -> None:
        self._hide_unknown_tools(_keep_only(pairs, lambda pair: self._stays(pair, event)))

    def _hide_unknown_tools(self, pairs: Any) -> None:
        """Findings, log records and metrics repeat the name that a tool's span had."""
        for pair in pairs:
            if pair.key in (names.FINDING_MESSAGE, names.PROVENANCE):
                pair.value.string_value = self._without_unknown_tools(pair.value.string_value)
            elif pair.key.endswith(_TOOL_KEYS) and self._tools.is_unknown(pair.value.string_value):
                pair.value.string_value = UNKNOWN_TOOL

    def _without_unknown_tools(self, text: str) -> str:
        pieces = re.split(r'([`"])', text)
        return "".join(UNKNOWN_TOOL if self._tools.is_unknown(p) else p for p in pieces)

    def _stays(self, pair: KeyValue, event: str) -> bool:
        key = pair.key
        test = self._tests.get((key, event)) or self._tests.keep(
            (key, event), self._test_for(key, event), len(key) + len(event)
        )
        return test(pair)

    def _test_for(self, key: str, event: str) -> _Test:
        """An emitter has few keys, and most of them settle the matter whatever their value."""
        if is_content(key, event) or not _KEY.fullmatch(key):
            return lambda _: False
        if key.startswith("agentotel.") or self._keep.match(key):
            return lambda _: True
        if _NAME_KEY.match(key):
            return lambda pair: _holds_names(pair.value) or _is_number(pair)
        return _is_number


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


_NAME_KEY = _any_of(_NAME_KEYS)


def _is_number(pair: KeyValue) -> bool:
    return pair.value.WhichOneof("value") in _NUMBERS


def _holds_names(value: AnyValue) -> bool:
    if text := value.string_value:
        return is_name(text)
    items = value.array_value.values if value.HasField("array_value") else [value]
    return all(item.HasField("string_value") and is_name(item.string_value) for item in items)


def _is_one_word(value: AnyValue) -> bool:
    text = value.string_value
    return value.HasField("string_value") and is_name(text) and len(text.split()) <= 1


def _event_name(name: str) -> str:
    """Logging bridges put a log line's text here."""
    return name if not name or is_identifier(name) else STRIPPED


def _sampling_state(trace_state: str) -> str:
    """OpenTelemetry's own entry holds the sampling rate. Any other may hold anything."""
    entries = (entry.strip() for entry in trace_state.split(","))
    return next((entry for entry in entries if entry.startswith("ot=")), "")


def _hide_tool(span: Any, tool: str) -> None:
    span.name = span.name.replace(tool, UNKNOWN_TOOL)
    for holder in (span, *span.events):
        for pair in holder.attributes:
            if pair.value.string_value == tool:
                pair.value.string_value = UNKNOWN_TOOL


def _text(pairs: Iterable[KeyValue], key: str) -> str:
    return next((pair.value.string_value for pair in pairs if pair.key == key), "")


def _keep_only(pairs: Any, stays: _Test) -> list[KeyValue]:
    """Returns what stays. The rest go all at once, because deleting one by one is quadratic."""
    kept = list(filter(stays, pairs[:]))
    if len(kept) == len(pairs):
        return kept
    del pairs[:]
    pairs.extend(kept)
    return list(pairs[:])  # `extend` makes copies.


class KnownTools:
    """A tool is known once a model was offered it, or a call of it has reached its code."""

    def __init__(self) -> None:
        self._names = ToolNames()
        self._hidden: Memo[str, bool] = Memo()

    def is_unknown(self, name: str) -> bool:
        """Whether a span was written for a tool of this name, which is not known to be real."""
        return name in self._hidden and not self._names.is_real(name)

    def unknown_in(self, request: Any) -> dict[tuple[bytes, bytes], str]:
        """Returns the names of the unknown tools in a trace request, by trace id and span id."""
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
