"""Spans that are no agent's. They stay encoded until their trace turns out to have an agent."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2

from agentotel.formats import dialects
from agentotel.formats.otlp import otlp_proto
from agentotel.formats.spans.span import Span
from agentotel.model import attributes as names

# The conventions' own mark is the last dialect's, and the likeliest.
_MARKS = [n.encode() for n in (*reversed(dialects.DIALECTS), names.RUN_VERDICT, names.FINDING_ID)]
_SPAN_OVERHEAD = 300


class NonAgentSpans:
    def __init__(self) -> None:
        self.traces: defaultdict[bytes, list[tuple[bytes, str, bytes]]] = defaultdict(list)
        """Each span with its resource and its scope's name."""
        self.count = self.size = 0
        """Of all that were added."""

    def sort_out(self, request: ExportTraceServiceRequest) -> list[Span]:
        """Returns the spans of each scope that may have an agent's, and keeps the others."""
        spans, traces = [], self.traces
        for resource_spans in request.resource_spans:
            resource, attributes = resource_spans.resource.SerializeToString(), None
            self.size += len(resource)
            for scope_spans in resource_spans.scope_spans:
                scope, members = scope_spans.scope.name, list(scope_spans.spans)
                encoded = [span.SerializeToString() for span in members]
                whole = b"".join(encoded)
                if any(mark in whole for mark in _MARKS):
                    attributes = attributes or _read_resource(resource)
                    spans += [otlp_proto.read_span(span, attributes, scope) for span in members]
                    continue
                self.count += len(members)
                self.size += len(scope) + len(whole) + _SPAN_OVERHEAD * len(members)
                for span, body in zip(members, encoded, strict=True):
                    traces[otlp_proto.trace_id_of(span)].append((resource, scope, body))
        return spans

    def absorb(self, other: "NonAgentSpans") -> None:
        for trace_id, spans in other.traces.items():
            self.traces[trace_id] += spans
        self.size += other.size

    def take(self, trace_ids: Iterable[str]) -> list[Span]:
        taken = [kept for id_ in trace_ids for kept in self.traces.pop(bytes.fromhex(id_), ())]
        resources = {body: _read_resource(body) for body in {kept[0] for kept in taken}}
        return [
            otlp_proto.read_span(trace_pb2.Span.FromString(body), resources[resource], scope)
            for resource, scope, body in taken
        ]


class Recent:
    """The latest non_agent that fit in `max_bytes`. The older half is dropped at one go."""

    def __init__(self, max_bytes: float) -> None:
        self._half = max_bytes / 2
        self._older, self._newer = NonAgentSpans(), NonAgentSpans()

    def add(self, non_agent: NonAgentSpans) -> None:
        self._newer.absorb(non_agent)
        if self._newer.size > self._half:
            self._older, self._newer = self._newer, NonAgentSpans()

    def take(self, trace_ids: Collection[str]) -> list[Span]:
        return self._older.take(trace_ids) + self._newer.take(trace_ids)


def _read_resource(body: bytes) -> dict[str, object]:
    return otlp_proto.read_attributes(Resource.FromString(body).attributes)
